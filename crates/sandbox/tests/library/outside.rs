//! A backend that is written outside this project, on the public API alone.

use sandbox::tools::Tool;
use sandbox::{
    Builder, CancelHandle, Config, Denial, Enforcement, Error, Exit, Files, Handle, Io, Job,
    Permissions, Plan, Policy, Request, Result, Sandbox, Sink,
};
use serde_json::json;

use crate::{assert_mentions, from_json, printed};

/// Takes each script for a host name, and prints how many it has let through.
struct Counter {
    policy: Policy,
    enforcement: Enforcement,
    denials: Vec<Denial>,
    count: u8,
    files: Handle,
}

impl Counter {
    fn open(plan: Plan) -> Result<Box<dyn Sandbox>> {
        Ok(Box::new(Self {
            enforcement: Enforcement::new("counter", Vec::new(), Vec::new(), &plan.policy)?,
            policy: plan.policy,
            denials: Vec::new(),
            count: 0,
            files: Config::new().open(Permissions::new())?,
        }))
    }
}

impl Sandbox for Counter {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        let (Job::Script { text, .. }, Sink::Writer(stdout)) = (request.job, io.stdout) else {
            return Err(Error::Unsupported("only captured scripts".into()));
        };
        let host = String::from_utf8(text).unwrap();
        self.denials.clear();
        match self.policy.network.grant(&host, 443) {
            Some(_) => self.count += 1,
            None => self.denials.push(Denial::Network { host, port: 443 }),
        }
        write!(stdout, "{}", self.count).unwrap();
        Ok(Exit::Code(0))
    }

    fn files(&mut self) -> &mut dyn Files {
        self.files.files()
    }

    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn enforcement(&self) -> &Enforcement {
        &self.enforcement
    }

    fn denials(&self) -> &[Denial] {
        &self.denials
    }

    fn snapshot(&self) -> Result<Vec<u8>> {
        Ok(vec![self.count])
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        self.count = snapshot[0];
        Ok(())
    }
}

#[test]
fn it_gets_permissions_sessions_tools_and_explanations() {
    let session = tempfile::tempdir().unwrap();
    let config = from_json(json!({"session": session.path(), "allow-net-out": ["a.test"]}));
    let open = |permissions| Builder::new(config.clone(), permissions).open_with(Counter::open);

    assert!(matches!(
        open(Permissions::new()),
        Err(Error::NotPermitted { .. })
    ));
    assert_eq!(
        printed(&mut open(Permissions::all()).unwrap(), "a.test"),
        "1"
    );
    let mut sandbox = open(Permissions::all()).unwrap();
    assert_eq!(printed(&mut sandbox, "a.test"), "2");

    let arguments = serde_json::from_value(json!({"command": "b.test"})).unwrap();
    let reply = Tool::Bash.call(&mut sandbox, arguments, &CancelHandle::new());
    assert_mentions(reply.unwrap().text, "blocked a connection to b.test:443");
    assert_mentions(sandbox.explain(None).unwrap(), "network: only a.test");
    assert_mentions(
        sandbox.fork().unwrap_err(),
        "a counter sandbox cannot be forked",
    );
}

#[test]
fn a_tenant_cannot_take_the_embedders_sandbox_online() {
    let is_offline = |own: Config| {
        let permissions = Permissions::up_to(&own);
        let config = from_json(json!({"allow-net-out": false})).over(own);
        let mut is_offline = false;
        let open = |plan: Plan| {
            is_offline = plan.config.offline;
            Counter::open(plan)
        };
        Builder::new(config, permissions).open_with(open).unwrap();
        is_offline
    };
    assert!(is_offline(from_json(json!({"offline": true}))));
    assert!(!is_offline(Config::new()));
}
