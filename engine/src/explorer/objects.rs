//! The objects that are known, each within the one that holds it.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use wavebreak_api::{Api, ObjectDetail, ObjectId, ObjectKind, TaskNumber};

use super::call::{Call, CallOrigin};

/// So many freed buffers and allocations are remembered, for a fault in one.
const MOST_FREED: usize = 64;

pub struct Object {
    pub api: Api,
    pub handle: u64,
    pub holder: Option<ObjectId>,
    pub detail: ObjectDetail,
    pub made_at: Option<CallOrigin>,
    /// The program's own. With none left it stays for as long as it holds something.
    pub references: u32,
    /// Tracking has stopped since it was last heard of.
    pub is_doubtful: bool,
    held: u32,
}

pub struct Freed {
    pub id: ObjectId,
    pub object: Object,
    pub freed_at: CallOrigin,
}

#[derive(Default)]
pub struct Objects {
    pub all: BTreeMap<ObjectId, Object>,
    /// The newest first.
    pub freed: VecDeque<Freed>,
    /// Those of the threads that have chosen one of HIP's.
    pub current_devices: FxHashMap<TaskNumber, u64>,
    by_handle: FxHashMap<(ObjectKind, u64), ObjectId>,
    made: FxHashMap<ObjectKind, u64>,
}

impl Objects {
    pub fn add(
        &mut self,
        call: &Call,
        (kind, handle): (ObjectKind, u64),
        holder: Option<ObjectId>,
        detail: ObjectDetail,
    ) -> ObjectId {
        let id = self.insert(call.returned.function.api, (kind, handle), holder, detail);
        self.all.entry(id).and_modify(|object| object.made_at = Some(call.origin()));
        id
    }

    /// For a holder, which may have been made before tracking began.
    pub fn find_or_add(&mut self, api: Api, key: (ObjectKind, u64), detail: ObjectDetail) -> ObjectId {
        self.id_of(key).unwrap_or_else(|| self.insert(api, key, None, detail))
    }

    fn insert(
        &mut self,
        api: Api,
        key: (ObjectKind, u64),
        holder: Option<ObjectId>,
        detail: ObjectDetail,
    ) -> ObjectId {
        let (kind, handle) = key;
        let count = self.made.entry(kind).or_default();
        *count += 1;
        let id = ObjectId { kind, number: if kind == ObjectKind::Device { handle } else { *count } };
        if let Some(holder) = holder.and_then(|holder| self.all.get_mut(&holder)) {
            holder.held += 1;
        }
        // The handle's last owner was freed unseen.
        if let Some(former) = self.by_handle.insert(key, id) {
            self.let_go(former);
        }
        let object =
            Object { api, handle, holder, detail, made_at: None, references: 1, is_doubtful: false, held: 0 };
        self.all.insert(id, object);
        id
    }

    pub fn id_of(&self, key: (ObjectKind, u64)) -> Option<ObjectId> {
        self.by_handle.get(&key).copied()
    }

    pub fn find(&mut self, key: (ObjectKind, u64)) -> Option<&mut Object> {
        self.all.get_mut(self.by_handle.get(&key)?)
    }

    /// Its kind's last number.
    pub fn count(&self, kind: ObjectKind) -> u64 {
        self.made.get(&kind).copied().unwrap_or(0)
    }

    pub fn retain(&mut self, key: (ObjectKind, u64)) -> Option<()> {
        self.find(key).map(|object| object.references = object.references.saturating_add(1))
    }

    pub fn release(&mut self, call: &Call, key: (ObjectKind, u64)) -> Option<()> {
        let (id, object) = (self.id_of(key)?, self.find(key)?);
        object.references = object.references.saturating_sub(1);
        if object.references == 0
            && let Some(object) =
                self.let_go(id).filter(|object| matches!(object.detail, ObjectDetail::Memory(_)))
        {
            self.freed.push_front(Freed { id, object, freed_at: call.origin() });
            self.freed.truncate(MOST_FREED);
        }
        Some(())
    }

    /// Gives the object, if that has ended it. Released holders that it kept alive end with it.
    pub fn let_go(&mut self, id: ObjectId) -> Option<Object> {
        self.all.get_mut(&id)?.references = 0;
        let object = self.remove_if_unused(id)?;
        let mut holder = object.holder;
        while let Some(id) = holder {
            self.all.entry(id).and_modify(|holder| holder.held -= 1);
            holder = self.remove_if_unused(id).and_then(|ended| ended.holder);
        }
        Some(object)
    }

    fn remove_if_unused(&mut self, id: ObjectId) -> Option<Object> {
        let handle = self.all.get(&id).filter(|object| object.references == 0 && object.held == 0)?.handle;
        if self.id_of((id.kind, handle)) == Some(id) {
            self.by_handle.remove(&(id.kind, handle));
        }
        self.all.remove(&id)
    }

    /// From now on the API's calls go unseen.
    pub fn doubt(&mut self, api: Api) {
        let mortal =
            self.all.iter_mut().filter(|(id, object)| object.api == api && id.kind != ObjectKind::Device);
        mortal.for_each(|(_, object)| object.is_doubtful = true);
        self.freed.retain(|freed| freed.object.api != api);
    }
}

/// The names of the bits that are set.
pub fn flag_names(flags: u64, names: &[(u64, &str)]) -> Vec<String> {
    names.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, name)| name.to_string()).collect()
}
