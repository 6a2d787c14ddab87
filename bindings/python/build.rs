//! Gives the linker what an extension module needs on macOS, also outside maturin.

fn main() {
    // Otherwise any change in the package's folder would link the library again.
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
