//! The names of types, as casts and `sizeof` take them.

use anyhow::{Result, anyhow, bail};
use wavebreak_symbols::{
    Array, Bound, Dimension, Extent, Pointer, PointerKind, Qualifier, TypeKind, TypeTag,
};

use super::cursor::Parser;
use super::lexer::Token;
use crate::expr::tree::Expression;
use crate::value::Type;
use crate::value::types::{self, BUILTIN};

const KEYWORDS: [&str; 12] = [
    "void", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "__int128", "_Bool",
    "_Complex",
];

/// One step from a type to a type made of it.
enum Derivation {
    Pointer(PointerKind),
    MemberOf(Type),
    Qualified(Qualifier),
    Array(Option<u64>),
    Function { parameters: Vec<Type>, is_variadic: bool },
}

impl Derivation {
    fn apply(self, target: Type) -> Type {
        let kind = match self {
            Derivation::Pointer(kind) => TypeKind::Pointer(Pointer { target, kind, space: None }),
            Derivation::MemberOf(class) => TypeKind::MemberPointer { class, target },
            Derivation::Qualified(qualifier) => TypeKind::Qualified { qualifier, target },
            Derivation::Array(count) => {
                let extent =
                    count.map_or(Extent::Unknown, |count| Extent::Count(Bound::Constant(count as i64)));
                TypeKind::Array(Array::row_major(
                    target,
                    Dimension { lower: Bound::Constant(0), extent, byte_stride: None },
                ))
            }
            Derivation::Function { parameters, is_variadic } => {
                return types::function_returning(target, parameters, is_variadic);
            }
        };
        Type::unnamed(kind)
    }
}

impl Parser<'_> {
    /// Takes `(type)` or the like, or else nothing.
    pub fn enclosed_type(&mut self, opening: &str, closing: &str) -> Result<Option<Type>> {
        let start = self.position;
        if self.take(opening)
            && let Some(named) = self.type_name()?
            && self.take(closing)
        {
            return Ok(Some(named));
        }
        self.position = start;
        Ok(None)
    }

    pub fn type_name(&mut self) -> Result<Option<Type>> {
        let Some(base) = self.type_specifier()? else { return Ok(None) };
        Ok(Some(self.declarator()?.into_iter().fold(base, |target, derivation| derivation.apply(target))))
    }

    /// Takes the part of a type's name before any `*`, `[` or `(`, or else nothing.
    pub fn type_specifier(&mut self) -> Result<Option<Type>> {
        let start = self.position;
        let mut qualifiers = self.qualifiers();
        let Some(base) = self.unqualified_type()? else {
            self.position = start;
            return Ok(None);
        };
        qualifiers.extend(self.qualifiers());
        Ok(Some(qualifiers.into_iter().rfold(base, |target, qualifier| qualifier.apply(target))))
    }

    fn qualifiers(&mut self) -> Vec<Derivation> {
        let next = || {
            let qualifier = match self.peek() {
                Token::Word("const") => Qualifier::Const,
                Token::Word("volatile") => Qualifier::Volatile,
                Token::Word("__restrict" | "__restrict__") => Qualifier::Restrict,
                _ => return None,
            };
            self.position += 1;
            Some(Derivation::Qualified(qualifier))
        };
        std::iter::from_fn(next).collect()
    }

    fn unqualified_type(&mut self) -> Result<Option<Type>> {
        match *self.peek() {
            Token::Word(keyword @ ("struct" | "union" | "enum")) => self.tagged_type(keyword).map(Some),
            Token::Word("class") if matches!(self.peek_at(1), Token::Word(_)) => {
                self.tagged_type("class").map(Some)
            }
            Token::Word("typeof" | "__typeof__" | "decltype") if self.sees_at(1, "(") => {
                self.type_of().map(Some)
            }
            Token::Word(word) if KEYWORDS.contains(&word) => self.keyword_type().map(Some),
            _ => Ok(match self.qualified_name().and_then(|name| self.scope.find(&name)) {
                Some(Expression::Type(named)) => Some(named),
                _ => None,
            }),
        }
    }

    fn tagged_type(&mut self, keyword: &str) -> Result<Type> {
        self.position += 1;
        let name = self.qualified_name().ok_or_else(|| self.syntax_error())?;
        let tag = match keyword {
            "union" => TypeTag::Union,
            "enum" => TypeTag::Enum,
            _ => TypeTag::Struct,
        };
        self.scope.tagged_type(&name, tag).ok_or_else(|| anyhow!("No {keyword} type named {name}."))
    }

    fn type_of(&mut self) -> Result<Type> {
        self.position += 2;
        let operand = self.nested(Self::type_or_expression)?;
        self.expect(")")?;
        let Some(type_of) = self.scope.type_of else {
            bail!("A condition cannot use typeof; name the type.")
        };
        type_of(&operand)
    }

    /// `unsigned long int` and the like, in any order.
    fn keyword_type(&mut self) -> Result<Type> {
        let mut words = Vec::new();
        while let Token::Word(word) = *self.peek()
            && KEYWORDS.contains(&word)
        {
            words.push(word);
            self.position += 1;
        }
        let mut take = |keyword| words.extract_if(.., |word| *word == keyword).count() > 0;
        let (complex, unsigned, signed, int) =
            (take("_Complex"), take("unsigned"), take("signed"), take("int"));
        let name = match (&words[..], unsigned) {
            (["void"], false) => return Ok(Type::void()),
            (["_Bool"], false) => "bool".to_owned(),
            (["char"], false) if signed => "signed char".to_owned(),
            ([], false) if int || signed => "int".to_owned(),
            ([], true) => "unsigned int".to_owned(),
            (_, true) => format!("unsigned {}", words.join(" ")),
            (_, false) => words.join(" "),
        };
        let named = BUILTIN.named(&name).ok_or_else(|| self.syntax_error())?;
        Ok(if complex { types::complex_of(named) } else { named.clone() })
    }

    /// The steps of an abstract declarator such as `*(*)[3]`, in the order that they apply.
    fn declarator(&mut self) -> Result<Vec<Derivation>> {
        let mut steps = Vec::new();
        while let Some(pointer) = self.pointer_operator() {
            steps.push(pointer);
            steps.extend(self.qualifiers());
        }
        let start = self.position;
        let mut inner = Vec::new();
        if self.take("(") {
            inner = self.nested(Self::declarator)?;
            if inner.is_empty() || !self.take(")") {
                (self.position, inner) = (start, Vec::new());
            }
        }
        let mut suffixes = Vec::new();
        while let Some(suffix) = self.nested(Self::suffix)? {
            suffixes.push(suffix);
        }
        Ok(steps.into_iter().chain(suffixes.into_iter().rev()).chain(inner).collect())
    }

    fn pointer_operator(&mut self) -> Option<Derivation> {
        let kinds = [
            ("*", PointerKind::Pointer),
            ("&", PointerKind::Reference),
            ("&&", PointerKind::RvalueReference),
        ];
        if let Some((_, kind)) = kinds.into_iter().find(|(sign, _)| self.take(sign)) {
            return Some(Derivation::Pointer(kind));
        }
        let start = self.position;
        if let Some(name) = self.qualified_name()
            && self.take("::")
            && self.take("*")
            && let Some(Expression::Type(class)) = self.scope.find(&name)
        {
            return Some(Derivation::MemberOf(class));
        }
        self.position = start;
        None
    }

    fn suffix(&mut self) -> Result<Option<Derivation>> {
        let start = self.position;
        if self.take("[") {
            let count = match self.peek() {
                Token::Integer(count) => Some(count.value),
                _ => None,
            };
            self.position += usize::from(count.is_some());
            self.expect("]")?;
            return Ok(Some(Derivation::Array(count)));
        }
        let function = if self.take("(") { self.parameters()? } else { None };
        if function.is_none() {
            self.position = start;
        }
        Ok(function)
    }

    fn parameters(&mut self) -> Result<Option<Derivation>> {
        let (mut parameters, mut is_variadic) = (Vec::new(), false);
        while !self.take(")") {
            if (0..3).all(|_| self.take(".")) {
                is_variadic = true;
                continue;
            }
            let Some(parameter) = self.type_name()? else { return Ok(None) };
            parameters.push(parameter);
            self.take(",");
        }
        parameters.retain(|parameter| !types::is_void(parameter));
        Ok(Some(Derivation::Function { parameters, is_variadic }))
    }
}
