//! Runs instructions. Calls use no native stack, so only memory limits recursion.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use num_traits::Zero;
use vbash_toolkit::framework::prelude::*;

use super::code::{Code, Definitions, Function, Local, Name, Op, Operator, Place};
use super::lexer::{Lexer, Token};
use super::library::ROUTINES;
use super::notation::{self, Constant};
use super::number::Number;
use super::printer::Printer;

const MAX_INDEX: i64 = (1 << 24) - 1;
const MAX_SETTING: u32 = i32::MAX as u32;

/// `None` is an element that was never set.
type Array = Rc<RefCell<Buffer<Option<Number>>>>;

/// What a local name stands for, or stood for before the call.
enum Binding {
    Number(Name, Number),
    Array(Name, Array),
}

struct Frame {
    code: Rc<Code>,
    position: usize,
    /// A function reads its constants in the base that it was called with.
    input_base: Option<u32>,
}

pub(super) struct Machine<'a> {
    pub(super) definitions: Definitions,
    cx: &'a Context<'a>,
    stdin: &'a RefCell<Input>,
    printer: Printer,
    variables: Vec<Number>,
    arrays: Vec<Array>,
    stack: Buffer<Number>,
    running: Frame,
    callers: Buffer<Frame>,
    hidden: Buffer<Binding>,
    scale: u32,
    input_base: u32,
    output_base: u32,
    last: Number,
    zero: Number,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        stdin: &'a RefCell<Input>,
        has_library: bool,
    ) -> Result<Self> {
        let mut definitions = Definitions::default();
        for routine in ROUTINES.into_iter().filter(|_| has_library) {
            let name = definitions.intern(routine.name)?;
            definitions.define(name, Function::Library(routine));
        }
        Ok(Self {
            definitions,
            cx,
            stdin,
            printer: Printer::new(cx),
            variables: Vec::new(),
            arrays: Vec::new(),
            stack: Buffer::new(),
            running: Frame {
                code: Rc::default(),
                position: 0,
                input_base: None,
            },
            callers: Buffer::new(),
            hidden: Buffer::new(),
            scale: if has_library { 20 } else { 0 },
            input_base: 10,
            output_base: 10,
            last: Number::new(0, 0)?,
            zero: Number::new(0, 0)?,
        })
    }

    /// Runs one line, and tells whether bc goes on.
    pub(super) fn run(&mut self, code: Code) -> Result<bool> {
        self.variables
            .resize(self.definitions.count(), self.zero.clone());
        self.arrays
            .resize_with(self.definitions.count(), Array::default);
        self.running = Frame {
            code: Rc::new(code),
            position: 0,
            input_base: None,
        };
        match self.execute() {
            Err(error @ Error::Failure(_)) => self.complain("error", error)?,
            ran => return ran,
        }
        while !self.callers.is_empty() {
            tick()?;
            self.leave();
        }
        self.stack.clear();
        Ok(true)
    }

    fn complain(&self, kind: &str, message: impl Display) -> Result<()> {
        let function = self
            .running
            .code
            .name
            .map_or("(main)", |name| self.definitions.text(name));
        self.cx
            .write_stderr(format!("Runtime {kind} (func={function}): {message}\n").as_bytes())
    }

    fn execute(&mut self) -> Result<bool> {
        loop {
            tick()?;
            let code = self.running.code.clone();
            self.running.position += 1;
            match code.ops.get(self.running.position - 1) {
                None => return Ok(true),
                Some(Op::Halt) => return Ok(false),
                Some(op) => self.step(op)?,
            }
        }
    }

    fn pop(&mut self) -> Number {
        self.stack.pop().expect("the parser balances the stack")
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        let result = match *op {
            Op::Constant(ref constant) => {
                constant.value(self.running.input_base.unwrap_or(self.input_base))?
            }
            Op::Integer(integer) => Number::new(integer, 0)?,
            Op::Load(place) => self.load(place)?,
            Op::Store(place) => self.store(place)?,
            Op::Duplicate => self.stack[self.stack.len() - 1].clone(),
            Op::Binary(operator) => self.binary(operator)?,
            Op::Length => Number::new(self.pop().length()?, 0)?,
            Op::Scale => Number::new(self.pop().scale, 0)?,
            Op::SquareRoot => self.pop().square_root(self.scale.into())?,
            Op::Read => self.read()?,
            _ => return self.act(op),
        };
        self.stack.push(result)
    }

    /// Runs an instruction that has no result.
    fn act(&mut self, op: &Op) -> Result<()> {
        match *op {
            Op::Discard => drop(self.pop()),
            Op::Jump(target) => self.running.position = target,
            Op::JumpIf(when, target) if self.pop().digits.is_zero() != when => {
                self.running.position = target
            }
            Op::Call(name, ref arguments) => self.call(name, arguments)?,
            Op::Return => self.leave(),
            Op::Print => {
                self.last = self.pop();
                notation::write(&self.last, self.output_base, |text| self.printer.put(text))?;
            }
            Op::PrintText(ref text) => self.printer.put(text)?,
            _ => {}
        }
        Ok(())
    }

    fn binary(&mut self, operator: Operator) -> Result<Number> {
        let (right, left) = (self.pop(), self.pop());
        if operator == Operator::Power && right.scale > 0 {
            self.complain("warning", "non-zero scale in exponent")?;
        }
        left.apply(operator, &right, self.scale.into())
    }

    fn read(&mut self) -> Result<Number> {
        let mut lexer = Lexer::new(self.cx, "read()", self.stdin);
        let mut sign = Operator::Add;
        loop {
            match lexer.next()? {
                Token::Mark(b'\n') => {}
                Token::Binary(given @ (Operator::Add | Operator::Subtract)) => sign = given,
                Token::Number => {
                    return self.zero.apply(
                        sign,
                        &Constant::new(lexer.text)?.value(self.input_base)?,
                        0,
                    );
                }
                _ => return Err(Error::new("read() found no number")),
            }
        }
    }

    fn pop_index(&mut self, array: Name) -> Result<usize> {
        let index = self.pop();
        match index.whole()? {
            whole @ 1..=MAX_INDEX => Ok(whole as usize),
            _ if index.digits.is_zero() => Ok(0),
            _ => Err(Error::new(format_args!(
                "Array {} subscript out of bounds.",
                self.definitions.text(array)
            ))),
        }
    }

    fn load(&mut self, place: Place) -> Result<Number> {
        match place {
            Place::Variable(name) => Ok(self.variables[name].clone()),
            Place::Element(name) => {
                let index = self.pop_index(name)?;
                Ok(self.arrays[name]
                    .borrow()
                    .get(index)
                    .and_then(Option::as_ref)
                    .unwrap_or(&self.zero)
                    .clone())
            }
            Place::Scale => Number::new(self.scale, 0),
            Place::InputBase => Number::new(self.input_base, 0),
            Place::OutputBase => Number::new(self.output_base, 0),
            Place::Last => Ok(self.last.clone()),
        }
    }

    fn store(&mut self, place: Place) -> Result<Number> {
        let value = self.pop();
        match place {
            Place::Variable(name) => self.variables[name] = value.clone(),
            Place::Element(name) => {
                let index = self.pop_index(name)?;
                let mut array = self.arrays[name].borrow_mut();
                (array.len()..=index).try_for_each(|_| tick().and_then(|()| array.push(None)))?;
                array[index] = Some(value.clone());
            }
            Place::Scale => self.scale = self.setting("scale", &value, 0, MAX_SETTING)?,
            Place::InputBase => self.input_base = self.setting("ibase", &value, 2, 36)?,
            Place::OutputBase => {
                self.output_base = self.setting("obase", &value, 2, MAX_SETTING)?
            }
            Place::Last => self.last = value.clone(),
        }
        Ok(value)
    }

    fn setting(&self, name: &str, value: &Number, least: u32, most: u32) -> Result<u32> {
        let wanted = value.whole()?;
        let allowed = wanted.clamp(least.into(), most.into());
        if allowed != wanted {
            let excess = if wanted < allowed { "small" } else { "large" };
            self.complain(
                "warning",
                format_args!("{name} too {excess}, set to {allowed}"),
            )?;
        }
        Ok(allowed as u32)
    }

    fn call(&mut self, name: Name, arguments: &[Option<Name>]) -> Result<()> {
        let first = self.stack.len() - arguments.iter().filter(|array| array.is_none()).count();
        match self.definitions.function(name).clone() {
            Function::Undefined => Err(Error::new(format_args!(
                "Function {} not defined.",
                self.definitions.text(name)
            ))),
            Function::Defined(code) if code.parameter_count == arguments.len() => {
                self.enter(code, arguments, first)
            }
            Function::Library(routine)
                if routine.arity == arguments.len() && arguments.iter().all(Option::is_none) =>
            {
                let result = (routine.call)(&self.stack[first..], self.scale.into())?;
                self.stack.truncate(first);
                self.stack.push(result)
            }
            _ => Err(Error::new("Parameter number mismatch")),
        }
    }

    /// The arguments that are numbers lie on the stack from `first` on.
    fn enter(&mut self, code: Rc<Code>, arguments: &[Option<Name>], first: usize) -> Result<()> {
        let (mut bindings, mut numbers) = (
            Buffer::with_capacity(code.locals.len())?,
            self.stack.drain(first..),
        );
        for (index, &local) in code.locals.iter().enumerate() {
            tick()?;
            bindings.push(match (local, arguments.get(index)) {
                (Local::Number(name), None | Some(None)) => {
                    Binding::Number(name, numbers.next().unwrap_or(self.zero.clone()))
                }
                (Local::Array(name) | Local::SharedArray(name), None) => {
                    Binding::Array(name, new_array(&[])?)
                }
                (Local::Array(name), Some(&Some(array))) => {
                    Binding::Array(name, new_array(&self.arrays[array].borrow())?)
                }
                (Local::SharedArray(name), Some(&Some(array))) => {
                    Binding::Array(name, self.arrays[array].clone())
                }
                _ => return Err(Error::new("Parameter type mismatch")),
            })?;
        }
        drop(numbers);
        for binding in bindings.drain(..) {
            let hidden = self.bind(binding);
            self.hidden.push(hidden)?;
        }
        let callee = Frame {
            code,
            position: 0,
            input_base: Some(self.input_base),
        };
        self.callers
            .push(std::mem::replace(&mut self.running, callee))
    }

    /// Gives what the name stood for until now.
    fn bind(&mut self, binding: Binding) -> Binding {
        match binding {
            Binding::Number(name, number) => {
                Binding::Number(name, std::mem::replace(&mut self.variables[name], number))
            }
            Binding::Array(name, array) => {
                Binding::Array(name, std::mem::replace(&mut self.arrays[name], array))
            }
        }
    }

    fn leave(&mut self) {
        let outer_len = self.hidden.len() - self.running.code.locals.len();
        while self.hidden.len() > outer_len
            && let Some(hidden) = self.hidden.pop()
        {
            self.bind(hidden);
        }
        if let Some(caller) = self.callers.pop() {
            self.running = caller;
        }
    }
}

fn new_array(elements: &[Option<Number>]) -> Result<Array> {
    let mut array = Buffer::with_capacity(elements.len())?;
    array.hold(Lease::new(2 * size_of::<Buffer>())?);
    elements
        .iter()
        .try_for_each(|element| tick().and_then(|()| array.push(element.clone())))?;
    Ok(Rc::new(RefCell::new(array)))
}
