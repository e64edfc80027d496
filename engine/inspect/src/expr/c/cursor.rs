//! The parser's place among the tokens, and its bounds.

use anyhow::{Error, Result, anyhow, ensure};

use super::lexer::{Spanned, Token, tokenize};
use crate::expr::scope::Scope;

const MOST_TOKENS: usize = 4096;
const DEEPEST_NESTING: usize = 100;
/// Bounds going back to try another reading, which nested `typeof`s multiply.
const MOST_STEPS: usize = 8 * MOST_TOKENS;

pub struct Parser<'a> {
    pub scope: &'a Scope<'a>,
    pub text: &'a str,
    pub tokens: Vec<Spanned<'a>>,
    pub position: usize,
    depth: usize,
    steps: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, scope: &'a Scope<'a>) -> Result<Parser<'a>> {
        Parser::over(text, tokenize(text)?, scope)
    }

    pub fn over(text: &'a str, tokens: Vec<Spanned<'a>>, scope: &'a Scope<'a>) -> Result<Parser<'a>> {
        ensure!(tokens.len() <= MOST_TOKENS, "The expression has more than {MOST_TOKENS} tokens.");
        Ok(Parser { scope, text, tokens, position: 0, depth: 0, steps: 0 })
    }

    pub fn peek(&self) -> &Token<'a> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.position + ahead).map_or(&Token::End, |spanned| &spanned.token)
    }

    pub fn sees(&self, expected: &str) -> bool {
        self.sees_at(0, expected)
    }

    /// Whether a token to come is this punctuation or word.
    pub fn sees_at(&self, ahead: usize, expected: &str) -> bool {
        matches!(self.peek_at(ahead), Token::Punctuation(text) | Token::Word(text) if *text == expected)
    }

    pub fn take(&mut self, expected: &str) -> bool {
        let found = self.sees(expected);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, expected: &str) -> Result<()> {
        if self.take(expected) { Ok(()) } else { Err(self.syntax_error()) }
    }

    /// Takes items with commas between them, and then `closing`.
    pub fn list_closed_by<T>(&mut self, closing: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(closing) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.nested(item)?);
        }
        Ok(items)
    }

    pub fn syntax_error(&self) -> Error {
        let rest = self.tokens.get(self.position).map_or("", |spanned| &self.text[spanned.start..]);
        anyhow!("A syntax error in expression, near `{rest}'.")
    }

    /// Every recursion of the grammar passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < DEEPEST_NESTING, "The expression is nested more than {DEEPEST_NESTING} deep.");
        self.steps += 1;
        ensure!(self.steps <= MOST_STEPS, "The expression is too complicated.");
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}
