//! JNI: the two native methods, and calls back into Java.

#![allow(
    unsafe_code,
    reason = "the JVM finds native methods by their unmangled names"
)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jni::objects::{JByteArray, JClass, JObject, JObjectArray, WeakRef};
use jni::sys::{jint, jlong};
use jni::{JNIEnv, JavaVM};

use crate::failure::{Failure, Result, Status};
use crate::fields::{Fields, Reply, field};

#[unsafe(no_mangle)]
extern "system" fn Java_dev_vbash_Native_abiVersion(_: JNIEnv, _: JClass) -> jint {
    crate::ABI_VERSION
}

/// The first field names the operation. The reply starts with `0`, or is a status and a message.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_vbash_Native_invoke<'local>(
    mut env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    fields: JObjectArray,
    peer: JObject,
) -> JObjectArray<'local> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut fields = from_java(&mut env, &fields)?;
        let peer = (!peer.is_null())
            .then(|| Peer::new(&env, &peer))
            .transpose()?;
        crate::dispatch(&fields.text()?, handle, fields, peer)
    }));
    let outcome = outcome.unwrap_or_else(|_| {
        Err(Failure::new(
            Status::Execution,
            "internal error: a native panic",
        ))
    });
    let reply = match outcome {
        Ok(reply) => std::iter::once(field(0)).chain(reply).collect(),
        Err(failure) => vec![field(failure.status as u8), failure.message.into_bytes()],
    };
    // A pending exception, such as OutOfMemoryError, is thrown when this returns.
    if env.exception_check().unwrap_or(true) {
        return JObjectArray::default();
    }
    let reply = if reply
        .iter()
        .any(|bytes| jint::try_from(bytes.len()).is_err())
    {
        vec![
            field(Status::Unsupported as u8),
            field("the result is over 2 GiB, the most that a Java array holds"),
        ]
    } else {
        reply
    };
    to_java(&mut env, &reply).unwrap_or_default()
}

fn from_java(env: &mut JNIEnv, array: &JObjectArray) -> jni::errors::Result<Fields> {
    let fields = (0..env.get_array_length(array)?).map(|index| {
        let element = JByteArray::from(env.get_object_array_element(array, index)?);
        env.convert_byte_array(&*env.auto_local(element))
    });
    fields.collect::<jni::errors::Result<_>>().map(Fields::new)
}

fn to_java<'local>(
    env: &mut JNIEnv<'local>,
    fields: &[Vec<u8>],
) -> jni::errors::Result<JObjectArray<'local>> {
    let array = env.new_object_array(fields.len() as jint, "[B", JObject::null())?;
    for (index, bytes) in (0..).zip(fields) {
        let element = env.auto_local(env.byte_array_from_slice(bytes)?);
        env.set_object_array_element(&array, index, &element)?;
    }
    Ok(array)
}

/// A Java object that answers calls: a `Native.Peer`.
///
/// The reference is weak, so that a callback which holds its own sandbox does not keep it from being collected.
#[derive(Clone)]
pub(crate) struct Peer {
    vm: Arc<JavaVM>,
    object: WeakRef,
}

impl Peer {
    fn new(env: &JNIEnv, object: &JObject) -> Result<Self> {
        let weak = env
            .new_weak_ref(object)?
            .ok_or(jni::errors::Error::NullPtr("the peer"))?;
        Ok(Self {
            vm: Arc::new(env.get_java_vm()?),
            object: weak,
        })
    }

    /// Calls it from any thread. It fails if the peer gives null or throws.
    pub fn call(&self, fields: Reply) -> std::io::Result<Fields> {
        let failed = |error| std::io::Error::other(format!("the Java callback failed: {error}"));
        let mut env = self.vm.attach_current_thread_as_daemon().map_err(failed)?;
        let reply = env.with_local_frame(8, |env| {
            let object = self
                .object
                .upgrade_local(env)?
                .ok_or(jni::errors::Error::NullPtr("the peer"))?;
            let fields = to_java(env, &fields)?;
            let reply = env
                .call_method(&object, "answer", "([[B)[[B", &[(&fields).into()])?
                .l()?;
            from_java(env, &reply.into())
        });
        // Peers catch what user code throws, so only the JVM's own errors come this far.
        reply
            .or_else(|error| env.exception_clear().and(Err(error)))
            .map_err(failed)
    }
}
