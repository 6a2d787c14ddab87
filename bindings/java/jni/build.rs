//! Keeps the library in memory once it is loaded.

fn main() {
    // The JVM unloads a library with its class loader, while threads and their destructors may
    // still be in its code. macOS never unloads one that has thread-local variables.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
