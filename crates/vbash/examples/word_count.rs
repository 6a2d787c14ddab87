//! Runs a pipeline over a file that exists only in memory, then stops a runaway script.

use std::time::Duration;

use vbash::{Policy, Result, Sandbox, Vbash};

fn main() -> Result<()> {
    let mut bash = Vbash::builder()
        .policy(Policy::new().timeout(Duration::from_millis(500)))
        .build()?;
    bash.files()
        .write(b"poem.txt", b"the cat saw the dog\nthe dog ran\n")?;

    let counts = bash.exec(r"tr -s ' ' '\n' < poem.txt | sort | uniq -c | sort -rn | head -n 2")?;
    print!("{}", counts.stdout_text());

    println!("{}", bash.exec("while :; do :; done")?.exit);
    Ok(())
}
