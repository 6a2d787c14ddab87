use sandbox::{Access, Backend, Config, Io, Permissions, Request, Sandbox};

fn main() -> sandbox::Result<()> {
    let script = r#"grep -rn "fn " crates | cut -d: -f1 | sort | uniq -c | sort -rn | head"#;
    for backend in [Backend::Virtual, Backend::Bwrap, Backend::Landlock] {
        let config = Config::new()
            .backend(backend)
            .workspace(".", Access::ReadOnly);
        config
            .open(Permissions::all())?
            .run(Request::script(script), Io::inherit())?;
    }
    Ok(())
}
