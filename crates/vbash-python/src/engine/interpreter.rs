//! The steps of CPython's own `main`, with one of ours between them.

use wasmtime::format_err;

use super::instance::{Halt, Instance, Program};
use super::region::Image;
use crate::link;
use crate::system::System;

/// The functions that are called here.
pub(crate) const EXPORTS: &[&str] = &[
    "PyConfig_InitPythonConfig",
    "PyConfig_SetBytesArgv",
    "PyErr_Print",
    "PyImport_ImportModule",
    "PyObject_CallMethod",
    "Py_ExitStatusException",
    "Py_InitializeFromConfig",
    "Py_RunMain",
    "Py_SetPythonHome",
    "calloc",
    "exit",
];

/// More than a `PyConfig` takes, and than a `PyStatus` does.
const STRUCT_ROOM: usize = 512;
/// Where the standard library is looked for, whatever the program was called.
const HOME: &str = "/usr\0";
const BOOT_MODULE: &[u8] = b"_vbash.boot";

pub(crate) struct Interpreter<'a>(Instance<'a>);

impl<'a> Interpreter<'a> {
    pub(crate) fn new(program: &Program, image: &Image, system: System<'a>) -> Result<Self, Halt> {
        Ok(Self(Instance::new(program, image, system)?))
    }

    /// Makes the linker's memory one in which C can run.
    pub(crate) fn set_up(&mut self) -> Result<(), Halt> {
        self.0.call::<(), ()>(link::SET_UP, ())?;
        let wide = HOME.chars().flat_map(|c| u32::from(c).to_le_bytes());
        let home = self.put(&wide.collect::<Vec<u8>>())?;
        self.0.call("Py_SetPythonHome", home)
    }

    /// Has CPython read its command line and the process's environment. One that has started
    /// before only takes over the new settings.
    pub(crate) fn initialize(&mut self, argv: &[Vec<u8>]) -> Result<(), Halt> {
        let environment = self.0.system().process.environment();
        let variables = environment.iter();
        let variables = variables.map(|(name, value)| [name, b"=", value].concat());
        let list = self.put_list(&variables.collect::<Vec<_>>())?;
        let environ = self.0.system().symbols.environ;
        self.0.with_memory(|memory| memory.set_u32(environ, list))?;

        let status = self.allocate(STRUCT_ROOM)?;
        let config = self.allocate(STRUCT_ROOM)?;
        self.0.call::<_, ()>("PyConfig_InitPythonConfig", config)?;
        let arguments = (status, config, argv.len() as u32, self.put_list(argv)?);
        self.0.call::<_, ()>("PyConfig_SetBytesArgv", arguments)?;
        self.exit_unless_ok(status)?;
        let arguments = (status, config);
        self.0.call::<_, ()>("Py_InitializeFromConfig", arguments)?;
        self.exit_unless_ok(status)
    }

    /// An option such as `--version` also ends the process here.
    fn exit_unless_ok(&mut self, status: u32) -> Result<(), Halt> {
        match self.0.with_memory(|memory| memory.u32(status))? {
            0 => Ok(()),
            _ => self.0.call("Py_ExitStatusException", status),
        }
    }

    /// Calls a function of the guest's boot module.
    pub(crate) fn boot(&mut self, function: &str) -> Result<(), Halt> {
        let module_name = self.put(BOOT_MODULE)?;
        let function = self.put(function.as_bytes())?;
        let module: u32 = self.0.call("PyImport_ImportModule", module_name)?;
        let no_arguments = 0u32;
        let call = (module, function, no_arguments, no_arguments);
        if module == 0 || self.0.call::<_, u32>("PyObject_CallMethod", call)? == 0 {
            self.0.call::<(), ()>("PyErr_Print", ())?;
            return Err(Halt::Exited(1));
        }
        Ok(())
    }

    /// Does what the command line says. It ends with [`Halt::Exited`].
    pub(crate) fn run_main(&mut self) -> Result<(), Halt> {
        let status: i32 = self.0.call("Py_RunMain", ())?;
        self.0.call("exit", status)
    }

    pub(crate) fn save_memory(&mut self) -> Vec<u8> {
        self.0.with_memory(|memory| memory.0.to_vec())
    }

    fn allocate(&mut self, bytes: usize) -> Result<u32, Halt> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        match self.0.call("calloc", (bytes, 1u32))? {
            0 => Err(format_err!("it has no memory for its arguments").into()),
            address => Ok(address),
        }
    }

    /// Copies bytes into the guest, with a NUL after them.
    fn put(&mut self, bytes: &[u8]) -> Result<u32, Halt> {
        let address = self.allocate(bytes.len() + 1)?;
        self.0.with_memory(|memory| memory.write(address, bytes))?;
        Ok(address)
    }

    /// Copies strings into the guest, as an array of pointers that ends with a null one.
    fn put_list(&mut self, strings: &[Vec<u8>]) -> Result<u32, Halt> {
        let mut next = self.put(&strings.join(&0))?;
        let mut pointers = Vec::new();
        for string in strings {
            pointers.extend(next.to_le_bytes());
            next = next.wrapping_add(string.len() as u32 + 1);
        }
        pointers.extend([0; 4]);
        self.put(&pointers)
    }
}
