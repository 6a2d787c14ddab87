//! Joining the archive's shared libraries into one module.
//!
//! Each `library` is given its place in the memory and the table by `layout`, which also resolves
//! the imports. Every address is then a constant, and `code` folds it into the instructions. It
//! also makes loops count down to a call of the host, and `recursion` tells which functions must do
//! the same. `glue` has the few functions that the linker writes itself.
//!
//! The module imports one function, `host.call`, and nothing else. It has no data: the memory's
//! content is kept beside it, so that a saved memory can take its place.

mod code;
mod glue;
mod layout;
mod library;
mod recursion;

use serde::{Deserialize, Serialize};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    BranchHints, CodeSection, ConstExpr, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, FunctionSection, GlobalSection, GlobalType, ImportSection, MemorySection,
    MemoryType, Module, RefType, TableSection, TableType, TypeSection, ValType,
};
use wasmtime::{Result, format_err};

pub(crate) use self::glue::{ARGUMENTS, TICK};
use self::layout::Layout;
pub(crate) use self::layout::{FINALIZER, PAGE, SCRATCH, SIGNAL, STACK_TOP};
use self::library::Library;

/// Changes whenever the same input is linked into a different module.
pub(crate) const VERSION: u32 = 4;
/// The export that relocates the data and runs the constructors.
pub(crate) const SET_UP: &str = "set_up";
pub(crate) const MEMORY: &str = "memory";

/// A C function that calls the host. The call's number is its position among the hooks.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Hook {
    pub(crate) function: &'static str,
    /// Whether the function's own body runs afterwards. Otherwise the host's answer is its result.
    pub(crate) keeps_body: bool,
}

/// What the host needs to know of the C library.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Symbols {
    pub(crate) errno: u32,
    pub(crate) environ: u32,
    /// CPython's state of the whole process.
    pub(crate) runtime: u32,
    /// The value of `SIG_IGN`.
    pub(crate) ignore_signal: u32,
    /// The value of `SIG_ERR`.
    pub(crate) signal_error: u32,
}

pub(crate) struct Linked {
    pub(crate) module: Vec<u8>,
    /// What the memory holds above the stack, before [`SET_UP`] runs.
    pub(crate) memory: Vec<u8>,
    pub(crate) symbols: Symbols,
}

/// Links `files`, of which each depends only on those before it. `exports` names functions.
pub(crate) fn link(files: &[Vec<u8>], hooks: &[Hook], exports: &[&str]) -> Result<Linked> {
    let libraries: Vec<Library> = files
        .iter()
        .map(|file| Library::parse(file))
        .collect::<Result<_>>()?;
    let layout = Layout::new(&libraries)?;
    let (functions, hints, code) = functions(&layout, hooks)?;

    let mut module = Module::new();
    module.section(&types(&libraries)?);
    module.section(&imports());
    module.section(&functions);
    module.section(&table(&layout));
    module.section(&memory(&layout));
    module.section(&globals());
    module.section(&exported(&layout, exports)?);
    module.section(&elements(&layout));
    module.section(&hints);
    module.section(&code);
    Ok(Linked {
        module: module.finish(),
        memory: layout.initial_memory()?,
        symbols: Symbols {
            errno: layout.address_of("errno")?,
            environ: layout.address_of("environ")?,
            runtime: layout.address_of("_PyRuntime")?,
            ignore_signal: layout.pointer_to("__SIG_IGN")?,
            signal_error: layout.pointer_to("__SIG_ERR")?,
        },
    })
}

fn types(libraries: &[Library]) -> Result<TypeSection> {
    let mut types = glue::types();
    for signature in libraries.iter().flat_map(|library| &library.types) {
        let signature = RoundtripReencoder.func_type(signature.clone())?;
        types.ty().func_type(&signature);
    }
    Ok(types)
}

fn imports() -> ImportSection {
    let mut imports = ImportSection::new();
    imports.import("host", "call", EntityType::Function(glue::CALL_TYPE));
    imports
}

fn functions(
    layout: &Layout,
    hooks: &[Hook],
) -> Result<(FunctionSection, BranchHints, CodeSection)> {
    let mut functions = FunctionSection::new();
    let mut hints = BranchHints::new();
    let mut code = CodeSection::new();
    for (signature, body) in glue::functions(layout)? {
        functions.function(signature);
        code.function(&body);
    }

    let mut hooked = foldhash::HashMap::default();
    for (number, hook) in (0..).zip(hooks) {
        let index = layout.function_named(hook.function)?;
        if hooked.insert(index, (number, hook)).is_some() {
            return Err(format_err!("{} has two hooks", hook.function));
        }
    }
    let finalize = layout.function_named("Py_FinalizeEx")?;
    let recursion = recursion::analyse(layout)?;
    for (index, function) in (glue::FUNCTIONS..).zip(&layout.functions) {
        functions.function(function.type_index);
        let hook = hooked.get(&index);
        let replacement = hook.filter(|(_, hook)| !hook.keeps_body);
        if let Some((number, _)) = replacement {
            code.function(&glue::replacement(*number, function.signature)?);
        } else if index == finalize {
            code.function(&glue::finalize(layout)?);
        } else if let Some(body) = function.body {
            let prologue = code::Prologue {
                hook: hook.map(|(number, _)| *number),
                counts_down: recursion.counting_down.contains(&index),
                takes_frame: recursion.checking_depth.contains(&index),
            };
            let rewritten = code::rewrite(layout, function, body, prologue)?;
            hints.function_hints(index, rewritten.hints);
            code.function(&rewritten.function);
        } else {
            code.function(&glue::trap());
        }
    }
    Ok((functions, hints, code))
}

fn table(layout: &Layout) -> TableSection {
    let size = u64::from(layout::FIRST_SLOT) + layout.table.len() as u64;
    let mut tables = TableSection::new();
    tables.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: size,
        maximum: Some(size),
        shared: false,
    });
    tables
}

fn elements(layout: &Layout) -> ElementSection {
    let offset = ConstExpr::i32_const(layout::FIRST_SLOT as i32);
    let mut elements = ElementSection::new();
    elements.active(None, &offset, Elements::Functions((&layout.table).into()));
    elements
}

fn memory(layout: &Layout) -> MemorySection {
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: u64::from(layout.memory_size() / PAGE),
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    memories
}

/// Both have their first value whenever no C function runs, so a saved memory needs neither.
fn globals() -> GlobalSection {
    let variable = GlobalType {
        val_type: ValType::I32,
        mutable: true,
        shared: false,
    };
    let mut globals = GlobalSection::new();
    globals.global(variable, &ConstExpr::i32_const(STACK_TOP as i32));
    globals.global(variable, &ConstExpr::i32_const(glue::FULL_TANK));
    globals
}

fn exported(layout: &Layout, names: &[&str]) -> Result<ExportSection> {
    let mut exports = ExportSection::new();
    exports.export(MEMORY, ExportKind::Memory, 0);
    exports.export(SET_UP, ExportKind::Func, glue::SET_UP);
    for name in names {
        exports.export(name, ExportKind::Func, layout.function_named(name)?);
    }
    Ok(exports)
}
