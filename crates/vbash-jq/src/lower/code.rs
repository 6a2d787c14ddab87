//! Building jaq-core's terms.

use jaq_core::load::parse::{BinaryOp, Pattern, Term};

/// A term, and what is known about it.
pub(super) struct Code<'a> {
    pub(super) term: Term<&'a str>,
    /// It has at most one output, so the order in which it is combined with a generator does not matter.
    pub(super) is_single: bool,
    /// How deeply its terms nest.
    pub(super) depth: usize,
}

impl<'a> Code<'a> {
    pub(super) fn leaf(term: Term<&'a str>) -> Self {
        Self {
            term,
            is_single: true,
            depth: 1,
        }
    }

    pub(super) fn identity() -> Self {
        Self::leaf(Term::Id)
    }

    pub(super) fn variable(name: &'a str) -> Self {
        Self::leaf(Term::Var(name))
    }

    /// A term made of `parts`, which is single if they all are.
    pub(super) fn of<const N: usize>(
        parts: [Self; N],
        build: impl FnOnce([Term<&'a str>; N]) -> Term<&'a str>,
    ) -> Self {
        let (is_single, depth) = Self::summarize(&parts);
        Self {
            term: build(parts.map(|part| part.term)),
            is_single,
            depth,
        }
    }

    pub(super) fn of_many(
        parts: Vec<Self>,
        build: impl FnOnce(Vec<Term<&'a str>>) -> Term<&'a str>,
    ) -> Self {
        let (is_single, depth) = Self::summarize(&parts);
        Self {
            term: build(parts.into_iter().map(|part| part.term).collect()),
            is_single,
            depth,
        }
    }

    fn summarize(parts: &[Self]) -> (bool, usize) {
        (
            parts.iter().all(|part| part.is_single),
            1 + parts.iter().map(|part| part.depth).max().unwrap_or(0),
        )
    }

    /// Whether it always has one output, and can neither fail nor have an effect.
    pub(super) fn is_plain(&self) -> bool {
        matches!(
            self.term,
            Term::Id | Term::Var(_) | Term::Num(_) | Term::Str(..)
        )
    }

    pub(super) fn single_if(self, is_single: bool) -> Self {
        Self { is_single, ..self }
    }

    pub(super) fn call(name: &'a str, arguments: Vec<Self>) -> Self {
        Self::of_many(arguments, |arguments| Term::Call(name, arguments))
    }

    pub(super) fn binary(self, operator: BinaryOp<&'a str>, right: Self) -> Self {
        Self::of([self, right], |[left, right]| {
            Term::BinOp(left.into(), operator, right.into())
        })
    }

    pub(super) fn pipe(self, right: Self) -> Self {
        match (&self.term, &right.term) {
            (Term::Id, _) => right,
            (_, Term::Id) => self,
            _ => self.binary(BinaryOp::Pipe(None), right),
        }
    }

    /// `self as $name | body`
    pub(super) fn bind(self, name: &'a str, body: Self) -> Self {
        self.binary(BinaryOp::Pipe(Some(Pattern::Var(name))), body)
    }

    pub(super) fn try_catch(self, handler: Self) -> Self {
        Self::of([self, handler], |[body, handler]| {
            Term::TryCatch(body.into(), Some(handler.into()))
        })
    }
}
