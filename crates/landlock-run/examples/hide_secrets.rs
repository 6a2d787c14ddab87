//! Runs a script in a project that has a `.env` file, and shows what the script could and could not do.

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use sandbox_core::{Access, Policy, Sandbox};

    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join(".env"), "API_KEY=not-a-real-key\n")?;

    let mut sandbox =
        landlock_run::Landlock::new(Policy::new().workspace(project.path(), Access::ReadWrite))?;
    println!("enforced by: {}", sandbox.enforcement().layers.join(", "));
    let output =
        sandbox.exec(r#"echo ".env shows $(wc -c < .env) bytes"; echo built > result.txt"#)?;
    print!("{}", output.stdout_text());
    print!(
        "result.txt on the host: {}",
        std::fs::read_to_string(project.path().join("result.txt"))?
    );
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This example needs Linux.");
}
