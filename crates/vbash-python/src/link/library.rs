//! One shared library, as WebAssembly's `dylink.0` convention describes it.

use foldhash::HashMap;
use wasmparser::{
    ConstExpr, DataKind, Dylink0Subsection, ElementItems, ExternalKind, FuncType, FunctionBody,
    KnownCustom, Name, Parser, Payload, TypeRef,
};
use wasmtime::{Result, bail};

pub(super) struct ImportedFunction<'a> {
    /// `None` for one of WASI, which may have the name of a C function but is not that one.
    pub(super) name: Option<&'a str>,
    pub(super) type_index: u32,
}

pub(super) enum Global<'a> {
    Imported { module: &'a str, name: &'a str },
    Defined(ConstExpr<'a>),
}

/// Indexes are the library's own. Imported functions come before the defined ones.
#[derive(Default)]
pub(super) struct Library<'a> {
    /// The room that its data needs, and its alignment as a power of two.
    pub(super) memory_size: u32,
    pub(super) memory_alignment: u32,
    pub(super) types: Vec<FuncType>,
    pub(super) imported_functions: Vec<ImportedFunction<'a>>,
    /// The type of each function that it defines.
    pub(super) function_types: Vec<u32>,
    pub(super) bodies: Vec<FunctionBody<'a>>,
    pub(super) globals: Vec<Global<'a>>,
    pub(super) exported_functions: HashMap<&'a str, u32>,
    /// Each of these globals holds a variable's offset in the library's data.
    pub(super) exported_globals: HashMap<&'a str, u32>,
    /// The functions by their names in the source, the private ones too.
    pub(super) named_functions: HashMap<&'a str, u32>,
    pub(super) start: Option<u32>,
    /// The functions in its part of the table.
    pub(super) elements: Vec<u32>,
    pub(super) data: Vec<(ConstExpr<'a>, &'a [u8])>,
}

impl<'a> Library<'a> {
    pub(super) fn parse(file: &'a [u8]) -> Result<Self> {
        let mut library = Self::default();
        for payload in Parser::new(0).parse_all(file) {
            library.add(payload?)?;
        }
        Ok(library)
    }

    fn add(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::CustomSection(section) => self.add_custom(section.as_known())?,
            Payload::TypeSection(types) => {
                self.types = types
                    .into_iter_err_on_gc_types()
                    .collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(types) => {
                self.function_types = types.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.globals.push(Global::Defined(global?.init_expr));
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    self.add_export(export?);
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(segments) => {
                for segment in segments {
                    let ElementItems::Functions(functions) = segment?.items else {
                        bail!("a table holds expressions");
                    };
                    for function in functions {
                        self.elements.push(function?);
                    }
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        bail!("a data segment is passive");
                    };
                    self.data.push((offset_expr, segment.data));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The memory and the table are the module's only ones, so their imports tell nothing.
    fn add_import(&mut self, import: wasmparser::Import<'a>) {
        let wasmparser::Import { module, name, ty } = import;
        match ty {
            TypeRef::Func(type_index) => {
                let name = (module == "env").then_some(name);
                let function = ImportedFunction { name, type_index };
                self.imported_functions.push(function);
            }
            TypeRef::Global(_) => self.globals.push(Global::Imported { module, name }),
            _ => {}
        }
    }

    fn add_export(&mut self, export: wasmparser::Export<'a>) {
        let exports = match export.kind {
            ExternalKind::Func => &mut self.exported_functions,
            _ => &mut self.exported_globals,
        };
        exports.insert(export.name, export.index);
    }

    fn add_custom(&mut self, section: KnownCustom<'a>) -> Result<()> {
        match section {
            KnownCustom::Dylink0(parts) => {
                for part in parts {
                    if let Dylink0Subsection::MemInfo(needs) = part? {
                        self.memory_size = needs.memory_size;
                        self.memory_alignment = needs.memory_alignment;
                    }
                }
            }
            KnownCustom::Name(parts) => {
                for part in parts {
                    let Name::Function(names) = part? else {
                        continue;
                    };
                    for naming in names {
                        let naming = naming?;
                        self.named_functions.insert(naming.name, naming.index);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
