//! The sandboxes that Java holds, and what it can ask of one.

use std::ffi::OsStr;
use std::sync::{Arc, Mutex, PoisonError};

use sandbox::{CancelHandle, Handle, Sandbox};

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply, field};
use crate::handles::Handles;
use crate::{changes, exec, files, jobs, settings, tool};

static INSTANCES: Handles<Arc<Instance>> = Handles::new();

struct Instance {
    bash: Mutex<Handle>,
    cancel: CancelHandle,
}

pub(crate) fn open(bash: Handle) -> Result<Reply> {
    Ok(vec![field(INSTANCES.insert(Arc::new(Instance {
        bash: Mutex::new(bash),
        cancel: CancelHandle::new(),
    })))])
}

pub(crate) fn perform(
    operation: &str,
    handle: i64,
    fields: Fields,
    peer: Option<Peer>,
) -> Result<Reply> {
    let instance = INSTANCES
        .get(handle)
        .ok_or_else(|| Failure::invalid("the sandbox is closed"))?;
    // These three do not wait for a running call.
    match operation {
        "cancel" => instance.cancel.cancel(),
        "resume" => instance.cancel.reset(),
        "close" => {
            INSTANCES.remove(handle);
            instance.cancel.cancel();
        }
        _ => {
            let mut bash = instance.bash.lock().unwrap_or_else(PoisonError::into_inner);
            return perform_alone(operation, &mut bash, &instance.cancel, fields, peer);
        }
    }
    Ok(Reply::new())
}

fn perform_alone(
    operation: &str,
    bash: &mut Handle,
    cancel: &CancelHandle,
    mut fields: Fields,
    peer: Option<Peer>,
) -> Result<Reply> {
    match operation.split_once('.').unwrap_or((operation, "")) {
        ("exec", "") => exec::run(bash, cancel, fields, peer),
        ("spawn", "") => jobs::spawn(bash, fields),
        ("jobs", "") => Ok(jobs::list(bash)),
        ("files", operation) => files::perform(operation, bash.files(), &mut fields),
        ("changes", operation) => changes::perform(operation, bash, &mut fields),
        ("tool", "describe") => Ok(tool::describe(bash)),
        ("tool", "call") => tool::call(bash, cancel, &fields.bytes()?),
        ("tools", "list") => Ok(tool::list(bash)),
        ("tools", "call") => tool::call_any(bash, cancel, &fields.text()?, &fields.bytes()?),
        ("fork", "") => open(bash.fork()?),
        ("snapshot", "") => Ok(vec![bash.snapshot()?]),
        ("explain", "") => {
            let subject = fields.rest(Fields::text)?.pop();
            let explanation = bash.explain(subject.as_deref().map(OsStr::new))?;
            Ok(vec![explanation.into()])
        }
        ("mount", "") => {
            let mount = settings::mount(&mut fields)?;
            bash.add_mount(mount).map_err(Failure::bad_mount)?;
            Ok(Reply::new())
        }
        ("unmount", "") => {
            bash.remove_mount(&fields.text()?)
                .map_err(Failure::bad_mount)?;
            Ok(Reply::new())
        }
        _ => Err(Failure::unknown(operation)),
    }
}
