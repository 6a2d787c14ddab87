//! Providers and lazy files.

mod differential;
mod faults;
mod guards;
mod lazy;
mod reading;
mod settings;
mod store;
mod writing;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use sandbox::{Access, Builder, Config, Handle, Permissions, Provider, Sandbox};

use self::store::Store;
use crate::assert_mentions;

/// For a test in which something never ends.
const SHORT: Duration = Duration::from_millis(300);

fn builder(config: Config, provider: Arc<dyn Provider>) -> Builder {
    Builder::new(config, Permissions::all()).provider("/data", provider, Access::ReadWrite)
}

fn mounted(store: &Arc<Store>) -> Handle {
    builder(Config::new(), store.clone()).open().unwrap()
}

/// The sandbox, and the warnings that it gives.
fn warned(builder: Builder) -> (Handle, Arc<Mutex<String>>) {
    let warnings = Arc::new(Mutex::new(String::new()));
    let noted = warnings.clone();
    let builder = builder.on_warning(move |warning| noted.lock().unwrap().push_str(warning));
    (builder.open().unwrap(), warnings)
}

#[track_caller]
fn assert_fails(sandbox: &mut dyn Sandbox, script: &str, message: &str) {
    let output = sandbox.exec(script).unwrap();
    assert!(!output.exit.success(), "{script}: {output:?}");
    assert_mentions(format!("{script}: {}", output.stderr_text()), message);
}

/// A function that blocks until the sender is dropped.
fn gate() -> (mpsc::Sender<()>, impl Fn() + Send + Sync + 'static) {
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    (
        sender,
        move || while receiver.lock().unwrap().recv().is_ok() {},
    )
}
