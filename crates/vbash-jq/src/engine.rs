//! Where jaq-core is given our values, and runs a filter within the budget.

use std::cell::RefCell;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::data::HasLut;
use jaq_core::load::parse::Def;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Compiler, Ctx, DataT, Filter, Lut, ValT, ValX, Vars};
use vbash_kernel::{Lease, Process, Result, or_unwind, require_stack};

use crate::builtins::{Cells, Native};
use crate::fused::{self, Frame, Fused};
use crate::json::Demand;
use crate::lower::{self, Linkage};
use crate::syntax::Storage;
use crate::{Error, Host, Number, Outcome, Value, tick};

/// The stack that jaq-core's compiler needs for a level of terms, which it descends without ticking.
const COMPILER_FRAME: usize = if cfg!(debug_assertions) {
    6 << 10
} else {
    2 << 10
};
/// What a suspended iterator holds on the heap. Each also holds a context, which pays for it.
const CONTEXT_BYTES: usize = 250;

/// A compiled filter.
pub struct Program {
    filter: Filter<Jq>,
    /// What runs in place of that, if the whole filter can run directly.
    main: Option<Fused>,
    pub(crate) constants: Vec<Value>,
    pub(crate) fused: Vec<(Fused, usize)>,
    pub(crate) cells: RefCell<Cells>,
    pub(crate) linkage: Linkage,
    _lease: Lease,
}

/// Why a filter ended early.
pub enum Interruption {
    /// It raised this error, and did not catch it.
    Error(Value),
    /// It called `halt` or `halt_error`, with this status.
    Halt(i32),
}

impl Program {
    /// Compiles `text`, and those builtins that it uses. The error is jq's message.
    pub fn compile(text: &str, linkage: Linkage, process: &Process) -> Result<Self> {
        let storage = Storage::default();
        let lowered = lower::lower(text, &linkage, process, &storage)?;
        let filter = match lowered.main {
            Some(_) => Filter::default(),
            None => compile_terms(lowered.definitions, lowered.natives, lowered.depth)?,
        };
        let _lease = storage.lease.take();
        Ok(Self {
            filter,
            main: lowered.main,
            constants: lowered.constants,
            fused: lowered.fused,
            cells: RefCell::default(),
            linkage,
            _lease,
        })
    }

    /// What it can see of its own input, and of those that it reads with `inputs`.
    pub(crate) fn demands(&self) -> (Demand, Demand) {
        self.main.as_deref().map(fused::demands).unwrap_or_default()
    }

    /// Gives `emit` the filter's outputs for one input, up to the first interruption or failure.
    pub fn run(
        &self,
        host: &dyn Host,
        input: Value,
        mut emit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<Option<Interruption>> {
        let runtime = Runtime {
            program: self,
            host,
            _lease: Lease::default(),
        };
        let Some(main) = &self.main else {
            return self.run_terms(runtime, input, emit);
        };
        let mut emitted = Ok(());
        let outcome = Frame::new(&runtime, &[]).each(main, input, &mut |output| {
            emitted = emit(&output);
            match emitted {
                Ok(()) => Ok(()),
                Err(_) => Err(Error::new(Value::Null)),
            }
        });
        emitted?;
        Ok(outcome.err().map(Error::into_val).map(Interruption::Error))
    }

    fn run_terms(
        &self,
        runtime: Runtime,
        input: Value,
        mut emit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<Option<Interruption>> {
        let context = Ctx::<Jq>::new(runtime, Vars::default());
        for output in self.filter.id.run((context, input)) {
            let exception = match output {
                Ok(value) => {
                    emit(&value)?;
                    continue;
                }
                Err(exception) => exception,
            };
            return Ok(Some(
                match exception.get_err().map_err(jaq_core::Exn::get_halt) {
                    Ok(error) => Interruption::Error(error.into_val()),
                    Err(Ok(status)) => Interruption::Halt(status),
                    Err(Err(_)) => Interruption::Error("break".into()),
                },
            ));
        }
        Ok(None)
    }
}

fn compile_terms(
    definitions: Vec<Def<&str>>,
    natives: Vec<&'static Native>,
    depth: usize,
) -> Result<Filter<Jq>> {
    require_stack(depth * COMPILER_FRAME)?;
    let refused = || vbash_kernel::Error::new("the filter could not be compiled");
    let arena = Arena::default();
    let main = File {
        code: lower::MAIN,
        path: (),
    };
    let modules = Loader::new(definitions)
        .load(&arena, main)
        .map_err(|_| refused())?;
    let compiler = Compiler::default().with_funs(natives.into_iter().map(Native::for_compiler));
    compiler.compile(modules).map_err(|_| refused())
}

/// A failure as a jq error. A stop unwinds instead, so that `try` does not see it.
pub(crate) fn catchable(error: vbash_kernel::Error) -> Error {
    if error == vbash_kernel::Error::Stopped {
        or_unwind(Err(error))
    } else {
        error!("{error}")
    }
}

/// Names our types for jaq-core.
pub(crate) struct Jq;

impl DataT for Jq {
    type V<'a> = Value;
    type Data<'a> = Runtime<'a>;
}

/// What every native can reach.
pub(crate) struct Runtime<'a> {
    pub(crate) program: &'a Program,
    pub(crate) host: &'a dyn Host,
    _lease: Lease,
}

impl Clone for Runtime<'_> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            program: self.program,
            host: self.host,
            _lease: or_unwind(Lease::new(CONTEXT_BYTES)),
        }
    }
}

impl<'a> HasLut<'a, Jq> for Runtime<'a> {
    /// jaq-core asks for this before each term.
    #[inline]
    fn lut(&self) -> &'a Lut<Jq> {
        tick();
        &self.program.filter.lut
    }
}

impl From<isize> for Value {
    #[inline]
    fn from(literal: isize) -> Self {
        Number::integer_literal(literal).into()
    }
}

impl From<Range<Value>> for Value {
    fn from(range: Range<Value>) -> Self {
        [
            ("start", range.start.unwrap_or_default()),
            ("end", range.end.unwrap_or_default()),
        ]
        .into_iter()
        .collect()
    }
}

/// jaq-core's own updates are refused, since they differ from jq's. Assignments are lowered to natives instead.
impl ValT for Value {
    fn from_num(text: &str) -> Outcome {
        crate::json::parse_one(text.as_bytes())
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> Outcome {
        entries
            .into_iter()
            .map(|(key, value)| key.into_key().map(|key| (key, value)))
            .collect()
    }

    fn key_values(self) -> BoxIter<'static, Outcome<(Self, Self)>> {
        match self.child_count() {
            Ok(count) => Box::new(
                (0..count).filter_map(move |at| Some(Ok((self.key_at(at), self.child(at)?)))),
            ),
            Err(error) => box_once(Err(error)),
        }
    }

    fn values(self) -> BoxIter<'static, Outcome> {
        Box::new(self.key_values().map(|entry| entry.map(|(_, value)| value)))
    }

    fn index(self, key: &Self) -> Outcome {
        self.get(key)
    }

    fn range(self, range: Range<&Self>) -> Outcome {
        self.get(&(range.start.cloned()..range.end.cloned()).into())
    }

    fn map_values<'a, I>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        Err(Error::path_expr(self).into())
    }

    fn map_index<'a, I>(self, _: &Self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        Err(Error::path_expr(self).into())
    }

    fn map_range<'a, I>(self, _: Range<&Self>, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        Err(Error::path_expr(self).into())
    }

    fn as_bool(&self) -> bool {
        self.is_truthy()
    }

    fn into_string(self) -> Self {
        self.to_text().into()
    }
}
