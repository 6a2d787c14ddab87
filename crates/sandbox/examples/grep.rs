//! The README's pipeline, on the backend that the argument names.

use sandbox::{Access, Config, Permissions, Sandbox};

fn main() -> sandbox::Result<()> {
    let backend = std::env::args().nth(1).unwrap_or("virtual".into());
    let config = Config::new().workspace(".", Access::ReadOnly);
    let mut shell = config.backend(backend.parse()?).open(Permissions::all())?;
    let script = r#"grep -rn "fn " crates | cut -d: -f1 | sort | uniq -c | sort -rn | head"#;
    print!("{}", shell.exec(script)?.stdout_text());
    Ok(())
}
