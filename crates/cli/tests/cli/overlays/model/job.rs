//! A job that does nothing but live, so that the upper folder cannot be tidied.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use super::steps::start;
use super::world::World;
use crate::sandbox;

impl World {
    pub fn start_job(&mut self) {
        let backend = self.backend();
        self.history.push(format!("start a job on {backend}"));
        let mut command = sandbox();
        command.args(["mcp", "--backend", backend, "--workspace", ".:overlay"]);
        self.prepare(command.arg("--session").arg(&self.session));
        let mut agent = start(command);

        let mut requests = agent.stdin.as_ref().unwrap();
        let mut replies = BufReader::new(agent.stdout.as_mut().unwrap()).lines();
        let mut ask = |method: &str, params| {
            let request =
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
            writeln!(requests, "{request}").unwrap();
            replies.next().unwrap().unwrap()
        };
        let client = json!({"name": "model", "version": "1"});
        ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        let arguments = json!({"command": "sleep 600 & echo left $((1 + 1))"});
        let reply = ask(
            "tools/call",
            json!({"name": "bash", "arguments": arguments}),
        );
        self.check(reply.contains("left 2"), || reply.clone());
        self.agent = Some(agent);
    }

    pub fn end_job(&mut self) {
        let mut agent = self.agent.take().unwrap();
        let is_killed = self.random.bool();
        self.history
            .push(format!("end the job, killed: {is_killed}"));
        if is_killed {
            agent.kill().unwrap();
        }
        agent.wait().unwrap();
    }
}
