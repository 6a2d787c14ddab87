//! Builds a policy, asks it about two hosts, and prints it as JSON.

use std::time::Duration;

use sandbox_core::{Access, ByteSize, Network, Policy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let policy = Policy::new()
        .workspace(".", Access::ReadOnly)
        .network(Network::Hosts(vec!["*.example.com:443".parse()?]))
        .timeout(Duration::from_secs(5))
        .max_memory(ByteSize::mib(128));

    for host in ["api.example.com", "example.com.evil.test"] {
        println!(
            "{host}: {}",
            if policy.network.allows(host, 443) {
                "allowed"
            } else {
                "blocked"
            }
        );
    }
    println!("{}", serde_json::to_string_pretty(&policy)?);
    Ok(())
}
