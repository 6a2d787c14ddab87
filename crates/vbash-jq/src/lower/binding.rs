//! Lowering `as`, `?//`, `reduce` and `foreach`.

use jaq_core::load::parse::{self, BinaryOp, Def, Term};
use vbash_kernel::{Result, tick};

use super::code::Code;
use super::scope::Meaning;
use super::{Lowerer, Role, too_deep};
use crate::Value;
use crate::syntax::{MAX_NESTING, Node, Pattern};

/// Each variable of some patterns, with its unique name.
type Names<'a> = Vec<(&'a str, &'a str)>;

impl<'a> Lowerer<'a> {
    pub(super) fn bind(
        &mut self,
        source: Node<'a>,
        patterns: &[Pattern<'a>],
        body: Node<'a>,
        role: Role,
    ) -> Result<Code<'a>> {
        let source = self.values(source)?;
        self.destructure(source, patterns, |this| this.lower(body, role))
    }

    /// `source as patterns | body`
    fn destructure(
        &mut self,
        source: Code<'a>,
        patterns: &[Pattern<'a>],
        body: impl FnOnce(&mut Self) -> Result<Code<'a>>,
    ) -> Result<Code<'a>> {
        // A key cannot see the variables of its own pattern, so the keys are lowered first.
        let mut keys = Vec::new();
        patterns
            .iter()
            .try_for_each(|pattern| self.lower_keys(pattern, &mut keys))?;
        let are_keys_single = keys.iter().all(|key| key.is_single);
        let key_depth = keys.iter().map(|key| key.depth).max().unwrap_or(0);
        let mut names = Names::new();
        let body = self.scoped(|this| {
            patterns
                .iter()
                .try_for_each(|pattern| this.declare_all(pattern, &mut names))?;
            body(this)
        })?;
        let is_single = source.is_single && body.is_single && are_keys_single;
        let mut keys = keys.into_iter();
        let mut lowered = patterns
            .iter()
            .map(|pattern| translate(pattern, &names, &mut keys));
        let code = match (lowered.next(), patterns.len()) {
            (Some(only), 1) => source.binary(BinaryOp::Pipe(Some(only)), body),
            (_, MAX_NESTING..) => return Err(too_deep()),
            (first, _) => self.alternatives(
                source,
                first.into_iter().chain(lowered).collect(),
                &names,
                body,
            )?,
        };
        let pattern_depth = patterns.iter().map(depth).max().unwrap_or(0);
        Ok(Code {
            depth: code.depth + key_depth + pattern_depth,
            is_single,
            ..code
        })
    }

    fn lower_keys(&mut self, pattern: &Pattern<'a>, keys: &mut Vec<Code<'a>>) -> Result<()> {
        let Pattern::Children(children) = pattern else {
            return Ok(());
        };
        children.iter().try_for_each(|(key, child)| {
            keys.push(self.values(key)?);
            self.lower_keys(child, keys)
        })
    }

    fn declare_all(&mut self, pattern: &Pattern<'a>, names: &mut Names<'a>) -> Result<()> {
        tick()?;
        match pattern {
            Pattern::Children(children) => children
                .iter()
                .try_for_each(|(_, child)| self.declare_all(child, names)),
            Pattern::Variable(name) => {
                let unique = self.declare(name, Meaning::Variable)?;
                names.retain(|(known, _)| known != name);
                names.push((name, unique));
                Ok(())
            }
        }
    }

    /// Tries each pattern in turn, until `body` ends without an error. A variable that a pattern lacks is null.
    fn alternatives(
        &mut self,
        source: Code<'a>,
        patterns: Vec<parse::Pattern<&'a str>>,
        names: &Names<'a>,
        body: Code<'a>,
    ) -> Result<Code<'a>> {
        let [input, value, function] = ["$", "$", ""].map(|prefix| self.unique_name(prefix));
        let variables: Vec<_> = names.iter().map(|&(_, unique)| unique).collect();
        let mut attempts = None;
        for pattern in patterns.into_iter().rev() {
            self.storage
                .lease
                .borrow_mut()
                .grow(variables.len() * size_of::<Code>() * 2)?;
            let call = Code::call(
                function,
                variables.iter().map(|name| Code::variable(name)).collect(),
            );
            let attempt = Code::variable(value).binary(BinaryOp::Pipe(Some(pattern)), call);
            attempts = Some(match attempts {
                Some(later) => {
                    let restore = self.computed(Code::variable(input), self.function_role)?;
                    attempt.try_catch(restore.pipe(later))
                }
                None => attempt,
            });
        }
        let mut code = source.bind(value, attempts.unwrap_or_else(Code::identity));
        for name in &variables {
            code = self.constant(&Value::Null)?.bind(name, code);
        }
        Ok(Code::of(
            [body, Code::identity().bind(input, code)],
            |[body, code]| {
                Term::Def(
                    vec![Def {
                        name: function,
                        args: variables,
                        body,
                    }],
                    code.into(),
                )
            },
        ))
    }

    /// jq goes on with the last output of each update, or with null, where jaq-core would branch.
    pub(super) fn reduce(
        &mut self,
        source: Node<'a>,
        patterns: &[Pattern<'a>],
        start: Node<'a>,
        update: Node<'a>,
        role: Role,
    ) -> Result<Code<'a>> {
        let (source, start, item) = (
            self.values(source)?,
            self.lower(start, role)?,
            self.unique_name("$"),
        );
        let step = |this: &mut Self| {
            let update = this.lower(update, role)?;
            this.native("_last_or_null", vec![update])
        };
        let (item, step) = match patterns {
            [Pattern::Variable(name)] => {
                self.scoped(|this| Ok((this.declare(name, Meaning::Variable)?, step(this)?)))?
            }
            _ => (
                item,
                self.destructure(Code::variable(item), patterns, step)?,
            ),
        };
        let is_single = start.is_single && step.is_single;
        let code = Code::of([source, start, step], |[source, start, step]| {
            Term::Fold(
                "reduce",
                source.into(),
                parse::Pattern::Var(item),
                vec![start, step],
            )
        });
        self.settled(code.single_if(is_single))
    }

    /// As in jq, the state lives in a cell: each update takes it out, and each of its outputs is put back.
    pub(super) fn foreach(
        &mut self,
        source: Node<'a>,
        patterns: &[Pattern<'a>],
        [start, update, extract]: [Node<'a>; 3],
    ) -> Result<Code<'a>> {
        let cell = self
            .values(start)?
            .pipe(self.native("_new_cell", Vec::new())?);
        let source = self.values(source)?;
        self.with_each(cell, |this, cell| {
            this.destructure(source, patterns, |this| {
                let state = this
                    .native("_take_cell", vec![Code::variable(cell)])?
                    .pipe(this.values(update)?);
                Ok(state
                    .pipe(this.native("_set_cell", vec![Code::variable(cell)])?)
                    .pipe(this.values(extract)?))
            })
        })
    }
}

fn translate<'a>(
    pattern: &Pattern<'a>,
    names: &Names<'a>,
    keys: &mut std::vec::IntoIter<Code<'a>>,
) -> parse::Pattern<&'a str> {
    crate::tick();
    match pattern {
        Pattern::Variable(name) => parse::Pattern::Var(
            names
                .iter()
                .find(|(known, _)| known == name)
                .map_or(name, |(_, unique)| unique),
        ),
        Pattern::Children(children) => {
            let entries = children
                .iter()
                .map_while(|(_, child)| Some((keys.next()?.term, translate(child, names, keys))));
            parse::Pattern::Obj(entries.collect())
        }
    }
}

fn depth(pattern: &Pattern) -> usize {
    match pattern {
        Pattern::Variable(_) => 0,
        Pattern::Children(children) => {
            1 + children
                .iter()
                .map(|(_, child)| depth(child))
                .max()
                .unwrap_or(0)
        }
    }
}
