//! Where everything goes, and what each import means.
//!
//! The memory starts with the C stack, so that an overflow leaves the memory and traps. The host's
//! own bytes follow, then each library's data, and then the heap.

use foldhash::HashMap;
use wasmparser::{ConstExpr, FuncType, FunctionBody, Operator};
use wasmtime::{Result, bail, format_err};

use super::glue;
use super::library::{Global, Library};

pub(crate) const PAGE: u32 = 64 << 10;
/// Above the null pointer, and what is read through it by mistake.
const STACK_BOTTOM: u32 = 4 << 10;
/// What is below it holds nothing while no C function runs, so it is in no saved memory.
pub(crate) const STACK_TOP: u32 = 8 << 20;
/// The address at which the host leaves the number of a signal that was caught.
pub(crate) const SIGNAL: u32 = STACK_TOP;
/// The address of a pointer to the Python function that stands in for `Py_FinalizeEx`.
pub(crate) const FINALIZER: u32 = STACK_TOP + 4;
/// The address of 4,080 bytes in which the host leaves what C expects in static storage.
pub(crate) const SCRATCH: u32 = STACK_TOP + 16;
const DATA: u32 = STACK_TOP + (4 << 10);
/// The slot before it is the null pointer.
pub(super) const FIRST_SLOT: u32 = 1;

/// What one of a library's globals has become.
#[derive(Clone, Copy)]
pub(super) enum Value {
    StackPointer,
    Constant(u32),
}

/// A library's place in the module.
#[derive(Default)]
pub(super) struct Placement {
    memory_base: u32,
    table_base: u32,
    pub(super) type_base: u32,
    /// The module's index for each of the library's functions.
    pub(super) functions: Vec<u32>,
    pub(super) globals: Vec<Value>,
}

/// A function of the module, other than the linker's own.
pub(super) struct Function<'a> {
    /// The position of the library that defines it, or that first imports it.
    pub(super) library: usize,
    pub(super) type_index: u32,
    pub(super) signature: &'a FuncType,
    /// `None` if no library defines it, as for all of WASI.
    pub(super) body: Option<&'a FunctionBody<'a>>,
}

#[derive(Default)]
pub(super) struct Layout<'a> {
    libraries: &'a [Library<'a>],
    pub(super) placements: Vec<Placement>,
    /// From the index [`glue::FUNCTIONS`] on.
    pub(super) functions: Vec<Function<'a>>,
    /// Those that are exported or undefined.
    public_functions: HashMap<&'a str, u32>,
    /// From [`FIRST_SLOT`] on.
    pub(super) table: Vec<u32>,
    heap_base: u32,
}

impl<'a> Layout<'a> {
    pub(super) fn new(libraries: &'a [Library<'a>]) -> Result<Self> {
        let mut layout = Self {
            libraries,
            heap_base: DATA,
            ..Self::default()
        };
        let mut type_base = glue::TYPES;
        for (position, library) in libraries.iter().enumerate() {
            layout.place(position, type_base);
            type_base += library.types.len() as u32;
        }
        layout.heap_base = layout.heap_base.next_multiple_of(16);
        for position in 0..libraries.len() {
            layout.resolve_functions(position);
        }
        for position in 0..libraries.len() {
            layout.resolve_globals(position)?;
        }
        Ok(layout)
    }

    /// Gives a library's data and its own functions their places.
    fn place(&mut self, position: usize, type_base: u32) {
        let library = &self.libraries[position];
        let alignment = 1 << library.memory_alignment;
        let memory_base = self.heap_base.next_multiple_of(alignment);
        self.heap_base = memory_base + library.memory_size;
        self.placements.push(Placement {
            memory_base,
            type_base,
            // The imports are resolved once every library has its place.
            functions: vec![0; library.imported_functions.len()],
            ..Placement::default()
        });
        for (&type_index, body) in library.function_types.iter().zip(&library.bodies) {
            let index = self.add_function(position, type_index, Some(body));
            self.placements[position].functions.push(index);
        }
        for (&name, &own_index) in &library.exported_functions {
            let index = self.placements[position].functions[own_index as usize];
            self.public_functions.entry(name).or_insert(index);
        }
    }

    fn add_function(
        &mut self,
        library: usize,
        own_type: u32,
        body: Option<&'a FunctionBody<'a>>,
    ) -> u32 {
        let index = glue::FUNCTIONS + self.functions.len() as u32;
        self.functions.push(Function {
            library,
            type_index: self.placements[library].type_base + own_type,
            signature: &self.libraries[library].types[own_type as usize],
            body,
        });
        index
    }

    fn resolve_functions(&mut self, position: usize) {
        let library = &self.libraries[position];
        for (own_index, import) in library.imported_functions.iter().enumerate() {
            let index = match import.name.and_then(|name| self.public_functions.get(name)) {
                Some(&index) => index,
                None => self.add_function(position, import.type_index, None),
            };
            if let Some(name) = import.name {
                self.public_functions.insert(name, index);
            }
            self.placements[position].functions[own_index] = index;
        }
        let placement = &mut self.placements[position];
        placement.table_base = FIRST_SLOT + self.table.len() as u32;
        for &own_index in &library.elements {
            self.table.push(placement.functions[own_index as usize]);
        }
    }

    fn resolve_globals(&mut self, position: usize) -> Result<()> {
        for global in &self.libraries[position].globals {
            let value = match *global {
                Global::Imported { module, name } => self.import_global(position, module, name)?,
                Global::Defined(ref expression) => {
                    Value::Constant(self.evaluate(position, expression)?)
                }
            };
            self.placements[position].globals.push(value);
        }
        Ok(())
    }

    fn import_global(&mut self, position: usize, module: &str, name: &str) -> Result<Value> {
        let constant = match (module, name) {
            ("env", "__stack_pointer") => return Ok(Value::StackPointer),
            ("env", "__memory_base") => self.placements[position].memory_base,
            ("env", "__table_base") => self.placements[position].table_base,
            ("GOT.mem", "__stack_low") => STACK_BOTTOM,
            ("GOT.mem", "__stack_high") => STACK_TOP,
            ("GOT.mem", "__heap_base") => self.heap_base,
            ("GOT.mem", "__heap_end") => self.memory_size(),
            ("GOT.mem", _) => self.address_of(name)?,
            ("GOT.func", _) => {
                // C compares pointers to functions, so a function never gets a second slot.
                let index = self.function_named(name)?;
                if !self.table.contains(&index) {
                    self.table.push(index);
                }
                self.pointer_to(name)?
            }
            _ => bail!("the global {module}.{name} is unknown"),
        };
        Ok(Value::Constant(constant))
    }

    /// The value of a sum of constants and of globals that are resolved.
    fn evaluate(&self, position: usize, expression: &ConstExpr) -> Result<u32> {
        let mut sum = 0;
        for operator in expression.get_operators_reader() {
            sum += match operator? {
                Operator::I32Const { value } => value as u32,
                Operator::GlobalGet { global_index } => {
                    match self.placements[position].globals.get(global_index as usize) {
                        Some(Value::Constant(value)) => *value,
                        _ => bail!("an address depends on a variable"),
                    }
                }
                Operator::I32Add | Operator::End => 0,
                other => bail!("an address holds {other:?}"),
            };
        }
        Ok(sum)
    }

    pub(super) fn address_of(&self, variable: &str) -> Result<u32> {
        for (position, library) in self.libraries.iter().enumerate() {
            if let Some(&index) = library.exported_globals.get(variable)
                && let Global::Defined(offset) = &library.globals[index as usize]
            {
                let offset = self.evaluate(position, offset)?;
                return Ok(self.placements[position].memory_base + offset);
            }
        }
        bail!("no library has the variable {variable}")
    }

    pub(super) fn pointer_to(&self, function: &str) -> Result<u32> {
        let index = self.function_named(function)?;
        let slot = self.table.iter().position(|&other| other == index);
        let slot = slot.ok_or_else(|| format_err!("nothing points to {function}"))?;
        Ok(FIRST_SLOT + slot as u32)
    }

    pub(super) fn function_named(&self, name: &str) -> Result<u32> {
        if let Some(&index) = self.public_functions.get(name) {
            return Ok(index);
        }
        for (library, placement) in self.libraries.iter().zip(&self.placements) {
            if let Some(&own_index) = library.named_functions.get(name) {
                return Ok(placement.functions[own_index as usize]);
            }
        }
        bail!("no library has the function {name}")
    }

    /// The functions that must run before any other, in order.
    pub(super) fn initializers(&self) -> Vec<u32> {
        let mut relocators = Vec::new();
        let mut constructors = Vec::new();
        for (library, placement) in self.libraries.iter().zip(&self.placements) {
            let exported = |name| library.exported_functions.get(name).copied();
            let in_module = |own_index: u32| placement.functions[own_index as usize];
            relocators.extend(library.start.map(in_module));
            relocators.extend(exported("__wasm_apply_data_relocs").map(in_module));
            constructors.extend(exported("_initialize").map(in_module));
        }
        [relocators, constructors].concat()
    }

    pub(super) fn memory_size(&self) -> u32 {
        (self.heap_base + PAGE).next_multiple_of(PAGE)
    }

    pub(super) fn initial_memory(&self) -> Result<Vec<u8>> {
        let mut memory = vec![0; (self.memory_size() - STACK_TOP) as usize];
        for (position, library) in self.libraries.iter().enumerate() {
            for (address, bytes) in &library.data {
                let address = (self.evaluate(position, address)? - STACK_TOP) as usize;
                memory[address..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        Ok(memory)
    }
}
