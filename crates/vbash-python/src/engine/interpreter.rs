//! The steps of CPython's own `main`, with one of ours between them.

use wasmtime::format_err;

use super::instance::{Halt, Instance, Program};
use super::region::Image;
use crate::link;
use crate::system::{Memory, System, die_of};

/// The functions that are called here.
pub(crate) const EXPORTS: &[&str] = &[
    "PyConfig_InitPythonConfig",
    "PyConfig_SetBytesArgv",
    "PyConfig_SetBytesString",
    "PyErr_Print",
    "PyImport_ImportModule",
    "PyList_GetItem",
    "PyList_Size",
    "PyObject_CallMethod",
    "Py_DecRef",
    "Py_ExitStatusException",
    "Py_InitializeFromConfig",
    "Py_RunMain",
    "Py_SetProgramName",
    "Py_SetPythonHome",
    "_Py_SetImmortal",
    "calloc",
    "exit",
];

/// More than a `PyConfig` takes, and than a `PyStatus` does.
const STRUCT_ROOM: usize = 512;
/// Where the standard library is looked for, whatever the program was called.
const HOME: &str = "/usr";
/// The offset of `filesystem_encoding` in a `PyConfig`.
const FILESYSTEM_ENCODING: u32 = 68;
/// The offset of `signals.unhandled_keyboard_interrupt` in `_PyRuntime`.
const UNHANDLED_INTERRUPT: u32 = 1584;
const BOOT_MODULE: &[u8] = b"_vbash.boot";

pub(crate) struct Interpreter<'a>(Instance<'a>);

impl<'a> Interpreter<'a> {
    pub(crate) fn new(program: &Program, image: &Image, system: System<'a>) -> Result<Self, Halt> {
        Ok(Self(Instance::new(program, image, system)?))
    }

    /// Makes the linker's memory one in which C can run.
    pub(crate) fn set_up(&mut self) -> Result<(), Halt> {
        self.0.call::<(), ()>(link::SET_UP, ())?;
        let home = self.put_wide(HOME)?;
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

        let program = self.put_wide(&String::from_utf8_lossy(&argv[0]))?;
        self.0.call::<_, ()>("Py_SetProgramName", program)?;

        let status = self.allocate(STRUCT_ROOM)?;
        let config = self.allocate(STRUCT_ROOM)?;
        self.0.call::<_, ()>("PyConfig_InitPythonConfig", config)?;
        // The first setting decides `-X dev` and `-X utf8`, so it must be this one.
        let arguments = (status, config, argv.len() as u32, self.put_list(argv)?);
        self.0.call::<_, ()>("PyConfig_SetBytesArgv", arguments)?;
        self.exit_unless_ok(status)?;
        // A second start would leave the locale's spelling of it.
        let field = config + FILESYSTEM_ENCODING;
        let arguments = (status, config, field, self.put(b"utf-8")?);
        self.0.call::<_, ()>("PyConfig_SetBytesString", arguments)?;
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

    /// Imports the usual modules, and makes the memory one that processes can share.
    pub(crate) fn warm_up(&mut self) -> Result<(), Halt> {
        let objects = self.boot("prepare")?;
        let count: u32 = self.0.call("PyList_Size", objects)?;
        for index in 0..count {
            let object: u32 = self.0.call("PyList_GetItem", (objects, index))?;
            self.0.call::<_, ()>("_Py_SetImmortal", object)?;
        }
        self.0.call::<_, ()>("Py_DecRef", objects)?;
        self.boot("seal").map(drop)
    }

    /// Readies the guest's own package for a process, with one of its `start_...` functions.
    pub(crate) fn start(&mut self, function: &str) -> Result<(), Halt> {
        let finalizer = self.boot(function)?;
        let store = |memory: &mut Memory| memory.set_u32(link::FINALIZER, finalizer);
        Ok(self.0.with_memory(store)?)
    }

    /// Calls a function of the guest's boot module, and gives its result.
    fn boot(&mut self, function: &str) -> Result<u32, Halt> {
        let module_name = self.put(BOOT_MODULE)?;
        let function = self.put(function.as_bytes())?;
        let module: u32 = self.0.call("PyImport_ImportModule", module_name)?;
        let no_arguments = 0u32;
        let call = (module, function, no_arguments, no_arguments);
        let result = match module {
            0 => 0,
            _ => self.0.call("PyObject_CallMethod", call)?,
        };
        if result == 0 {
            self.0.call::<(), ()>("PyErr_Print", ())?;
            return Err(Halt::Exited(1));
        }
        Ok(result)
    }

    /// Does what the command line says. It ends with [`Halt::Exited`].
    pub(crate) fn run_main(&mut self) -> Result<(), Halt> {
        let status: i32 = self.0.call("Py_RunMain", ())?;
        // As on Linux, so that the parent can tell an interruption from a status of 130.
        let flag = self.0.system().symbols.runtime + UNHANDLED_INTERRUPT;
        if self.0.with_memory(|memory| memory.u32(flag))? != 0 {
            die_of(self.0.system().process, "INT")?;
        }
        self.0.call("exit", status)
    }

    pub(crate) fn save_memory(&mut self) -> Vec<u8> {
        let above_stack = |memory: &mut Memory| memory.0[link::STACK_TOP as usize..].to_vec();
        self.0.with_memory(above_stack)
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

    fn put_wide(&mut self, text: &str) -> Result<u32, Halt> {
        let characters = text.chars().chain(['\0']);
        let bytes = characters.flat_map(|c| u32::from(c).to_le_bytes());
        self.put(&bytes.collect::<Vec<u8>>())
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
