//! A bot's shell tool: two calls that share their state, and one that runs out of time.

#[cfg(target_os = "linux")]
fn main() -> sandbox_core::Result<()> {
    use sandbox_core::{Policy, Sandbox};

    let mut shell = bwrap::Bwrap::new(Policy::new().timeout(std::time::Duration::from_secs(2)))?;
    shell
        .files()
        .write(b"orders/today.txt", b"tea 3\ncake 4\n")?;
    for script in [
        "cd orders",
        "awk '{ total += $2 } END { print total }' today.txt",
        "sleep 60",
    ] {
        let output = shell.exec(script)?;
        println!("$ {script}\n{}[{}]", output.stdout_text(), output.exit);
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This example needs Linux.");
}
