//! Gives the linker what a Node addon needs on each platform.

fn main() {
    // Otherwise any change in the package's folder would link the library again.
    println!("cargo::rerun-if-changed=build.rs");
    napi_build::setup();
}
