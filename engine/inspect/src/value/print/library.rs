//! Library types as their contents, in the words of libstdc++'s printers for gdb.

use anyhow::Result;

use super::Printer;
use super::array::Terminator;
use crate::value::container::{Collection, Labels, Layout};
use crate::value::{Container, Value, types};

impl Printer<'_> {
    pub(super) fn container(&mut self, container: Container) -> Result<()> {
        let length = container.length().unwrap_or(0);
        match container {
            Container::String(characters) => {
                let character = self.target.dereference(&characters)?.ty;
                match types::encoding(&character) {
                    Some(encoding) => self.characters(&characters, length, encoding, Terminator::Shown)?,
                    None => self.elements(&characters, &character, length)?,
                }
            }
            Container::Collection(collection) => self.collection(&collection)?,
            Container::Pointer { title, pointer } if title.is_empty() => self.value(&pointer),
            Container::Pointer { title, pointer } => self.smart_pointer(&title, &pointer)?,
            Container::Holder { title, held: None } => self.put(format_args!("{title} [no contained value]")),
            Container::Holder { title, held: Some(held) } => {
                self.put(format_args!("{title} = "));
                self.braced(|printer| printer.value(&held));
            }
        }
        Ok(())
    }

    fn smart_pointer(&mut self, title: &str, pointer: &Value) -> Result<()> {
        let is_followed = !self.is_following && !self.target.is_null(pointer)?;
        let pointee = is_followed.then(|| self.target.dereference(pointer).ok()).flatten();
        self.put(format_args!("{title} = "));
        self.braced(|printer| {
            printer.begin_item(true);
            printer.put("get() = ");
            printer.value(pointer);
            if let Some(pointee) = pointee {
                printer.begin_item(false);
                printer.put("*get() = ");
                printer.is_following = true;
                printer.value(&printer.target.most_derived(&pointee).unwrap_or(pointee));
                printer.is_following = false;
            }
            printer.end_items();
        });
        Ok(())
    }

    fn collection(&mut self, collection: &Collection) -> Result<()> {
        if !collection.title.is_empty() {
            self.put(&collection.title);
            if collection.length == 0 {
                return Ok(());
            }
            self.put(" = ");
        }
        if let (Layout::Array(array), Labels::None) = (&collection.layout, collection.labels) {
            return self.elements(array, &collection.element, collection.length);
        }
        self.braced(|printer| {
            let mut shown = 0;
            for element in collection.elements(printer.target, 0).take(printer.element_limit()) {
                if let Err(error) =
                    element.map(|element| printer.labelled(collection.labels, shown, &element))
                {
                    printer.put(if shown > 0 { ", " } else { "" });
                    return printer.error(&error);
                }
                shown += 1;
                if printer.is_full() {
                    break;
                }
            }
            if shown < collection.length {
                printer.put("...");
            }
            if collection.labels != Labels::None {
                printer.end_items();
            }
        });
        Ok(())
    }

    fn labelled(&mut self, labels: Labels, index: u64, element: &Value) {
        match labels {
            Labels::None => self.begin_element(index),
            _ => self.begin_item(index == 0),
        }
        match labels {
            Labels::None => {}
            Labels::Index => self.put(format_args!("[{index}] = ")),
            Labels::Names(names) => self.put(format_args!("{} = ", names[index as usize])),
            Labels::Key => {
                let (key, mapped) = self.target.key_and_mapped(element);
                self.put('[');
                self.value(&key);
                self.put("] = ");
                return self.value(&mapped);
            }
        }
        self.value(element);
    }
}
