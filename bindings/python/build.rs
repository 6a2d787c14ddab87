//! Gives the linker what an extension module needs on macOS, also outside maturin.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
