//! The module `vbash._native`: the crate `vbash-binding` for Python. `_native.pyi` has its types.
//!
//! No thread of ours ever takes the GIL. Messages wait in a queue, for a thread of Python's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, create_exception};
use pythonize::{Depythonizer, pythonize};
use vbash_binding::{CancelHandle, Failure, Language, Library, Message, Reply, Work};

create_exception!(
    _native,
    NativeError,
    PyException,
    "Its one argument is the failure, as a dict."
);

/// The library, a sandbox, a job or a callback.
#[pyclass(frozen, module = "vbash._native")]
struct Target(vbash_binding::Target);

#[pymethods]
impl Target {
    /// Performs an operation on this thread, and is deaf to signals meanwhile.
    fn perform(&self, py: Python<'_>, operation: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let work = self.prepare(operation)?;
        let outcome = py.detach(|| work.run(&CancelHandle::new()));
        to_python(py, outcome.map_err(|failure| raise(py, &failure))?)
    }
}

impl Target {
    fn prepare(&self, operation: &Bound<'_, PyAny>) -> PyResult<Work> {
        let prepared = self.0.prepare(&mut Depythonizer::from_object(operation));
        prepared.map_err(|failure| raise(operation.py(), &failure))
    }
}

/// Ends an operation that was started.
#[pyclass(frozen, module = "vbash._native")]
struct Cancellation(CancelHandle);

#[pymethods]
impl Cancellation {
    fn cancel(&self, py: Python<'_>) {
        py.detach(|| self.0.cancel());
    }
}

/// This process's threads and messages. The child of a `fork` needs a new one.
#[pyclass(frozen, module = "vbash._native")]
struct Bridge {
    library: Arc<Library>,
    messages: Mutex<mpsc::Receiver<Message>>,
    sent: Arc<AtomicU64>,
}

#[pymethods]
impl Bridge {
    #[new]
    fn new() -> Self {
        let (sender, messages) = mpsc::channel();
        let sent = Arc::new(AtomicU64::new(0));
        let count = sent.clone();
        let library = Library::new(Language::Python, move |message| {
            count.fetch_add(1, Ordering::SeqCst);
            // Without a receiver the message is dropped, which answers a question with an error.
            drop(sender.send(message));
        });
        Self {
            library,
            messages: Mutex::new(messages),
            sent,
        }
    }

    fn library(&self) -> Target {
        Target(vbash_binding::Target::library(self.library.clone()))
    }

    /// Performs an operation for the main thread, whose signal handlers run meanwhile. If one
    /// raises, the operation is cancelled, and that exception goes on.
    fn perform(
        &self,
        py: Python<'_>,
        target: &Target,
        operation: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let work = target.prepare(operation)?;
        let (sender, raised) = mpsc::sync_channel(1);
        let should_cancel = move || match Python::attach(|py| py.check_signals()) {
            Ok(()) => false,
            Err(error) => sender.try_send(error).is_ok(),
        };
        let outcome = py.detach(|| self.library.run_polling(work, should_cancel));
        if let Ok(error) = raised.try_recv() {
            return Err(error);
        }
        to_python(py, outcome.map_err(|failure| raise(py, &failure))?)
    }

    /// Starts an operation on another thread. A message with this `id` tells its end.
    fn start(
        &self,
        target: &Target,
        operation: &Bound<'_, PyAny>,
        id: u32,
    ) -> PyResult<Cancellation> {
        let work = target.prepare(operation)?;
        let cancel = CancelHandle::new();
        let started = self.library.start(work, id, cancel.clone());
        started.map_err(|failure| raise(operation.py(), &failure))?;
        Ok(Cancellation(cancel))
    }

    /// Waits for the next message, and gives its content and its value.
    fn receive<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Py<PyAny>)> {
        let message = py.detach(|| {
            let messages = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
            messages.recv().expect("the library holds the sender")
        });
        let content = pythonize(py, message.content())?;
        Ok((content, to_python(py, message.value)?))
    }

    /// Closes every sandbox, and waits for that. It is for the end of the process.
    fn close_all(&self, py: Python<'_>) {
        py.detach(|| self.library.close_all());
    }

    /// How many messages there have been.
    #[getter]
    fn sent(&self) -> u64 {
        self.sent.load(Ordering::SeqCst)
    }
}

fn to_python(py: Python<'_>, reply: Reply) -> PyResult<Py<PyAny>> {
    match reply {
        Reply::Data(data) => Ok(pythonize(py, &data)?.unbind()),
        Reply::Target(target) => Target(target).into_py_any(py),
        Reply::Targets(targets) => {
            let targets: Vec<Target> = targets.into_iter().map(Target).collect();
            targets.into_py_any(py)
        }
    }
}

fn raise(py: Python<'_>, failure: &Failure) -> PyErr {
    match pythonize(py, failure) {
        Ok(failure) => NativeError::new_err((failure.unbind(),)),
        Err(error) => error.into(),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Bridge, Cancellation, NativeError, Target};
}
