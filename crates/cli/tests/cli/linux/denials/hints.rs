//! The hints after a failure.

use super::remedies;
use crate::Finished;
use crate::linux::machine::{Finish, Machine, text};

fn with_variables(machine: &Machine, words: &[&str]) -> Finished {
    let names = "NPM_TOKEN STRIPE_SECRET DB_PASSWORD OTHER_TOKEN CI_TOKEN";
    let variables = names.split(' ').map(|name| (name, "fake-value"));
    machine.run(words).envs(variables).finish()
}

fn withheld_variables_that_the_project_mentions_are_named(machine: &Machine) {
    machine.write(".npmrc", "//registry.test/:_authToken=${NPM_TOKEN}\n");
    machine.write(".env.example", "DB_PASSWORD=\nUNSET_TOKEN=\n");
    machine.write("src/pay.ts", "process.env.STRIPE_SECRET + MY_OTHER_TOKEN");
    machine.write("node_modules/a/index.js", "process.env.OTHER_TOKEN");
    machine.write(".github/workflows/ci.yml", "CI_TOKEN");

    let ran = with_variables(machine, &["--json", "false"]);
    let hints = ["DB_PASSWORD", "NPM_TOKEN", "STRIPE_SECRET"];
    let hints = hints.map(|name| format!("variable allow-env {name}"));
    assert_eq!(remedies(&ran, "hints"), hints);

    let ran = with_variables(machine, &["--allow-env=NPM_TOKEN", "false"])
        .failed(1, "sandbox allow env DB_PASSWORD STRIPE_SECRET\n");
    assert!(!ran.stderr.contains("fake-value"), "{ran:?}");
    for words in [
        &["true"][..],
        &["grep", "absent", "src/pay.ts"],
        &["-c", "exit 130"],
    ] {
        assert_eq!(with_variables(machine, words).stderr, "", "{words:?}");
    }
}
on!(withheld_variables_that_the_project_mentions_are_named: landlock_as_user, fallback, bwrap);

fn paths_outside_that_a_manifest_names_are_named(machine: &Machine) {
    for (manifest, content, outside) in [
        (
            "package.json",
            r#"{"dependencies": {"a": "file:../a"}}"#,
            "a",
        ),
        (
            "package.json",
            r#"{"dependencies": {"b": "link:../b c"}}"#,
            "b c",
        ),
        ("app/Cargo.toml", r#"d = { path = "../../d" }"#, "d"),
        ("go.mod", "replace example.test/e => ../e\n", "e"),
        ("go.work", "use (\n\t.\n\t../f\n)\n", "f"),
        (
            "pyproject.toml",
            "g = { path = '../g', editable = true }",
            "g",
        ),
        ("requirements-dev.txt", "-e ../h[test]\n", "h"),
        ("pom.xml", "<relativePath>../i</relativePath>", "i"),
        ("settings.gradle.kts", r#"includeBuild("../j")"#, "j"),
        ("tsconfig.json", r#"{"paths": {"k/*": ["../k/*"]}}"#, "k"),
    ] {
        let manifest = machine.write(manifest, content);
        let ran = machine.run(&["--json", "false"]).finish();
        assert_eq!(remedies(&ran, "hints"), [""; 0], "it does not exist yet");

        let file = machine.write(&format!("../{outside}/file"), "near");
        let folder = text(file.parent().unwrap());
        let ran = machine.run(&["--json", "false"]).finish();
        assert_eq!(
            remedies(&ran, "hints"),
            [format!("path allow-read {folder}")]
        );

        let script = format!("cat '../{outside}/file'; false");
        let ran = machine.script(&["--allow-read", folder], &script);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("near", ""));
        std::fs::remove_file(manifest).unwrap();
    }
    machine
        .run(&["cat", "../a/file"])
        .finish()
        .failed(1, "the command names");
}
on!(paths_outside_that_a_manifest_names_are_named: landlock_as_user, fallback, bwrap);

fn a_manifest_cannot_ask_for_what_is_private(machine: &Machine) {
    let files = [
        ".ssh/id_rsa",
        ".config/tool/login",
        "Documents/taxes.pdf",
        "other/.env",
        "other/id_rsa",
        "bad\x1b[2J/file",
        "fine/file",
    ];
    for file in files {
        machine.write(&format!("../{file}"), "-----BEGIN OPENSSH PRIVATE KEY-----");
    }
    machine.host("ln -s ../.ssh keys; ln -s .ssh ../keys");
    let named = "~ ~/ .. ../.. / /etc ../.ssh ~/.ssh/id_rsa ../keys ./keys/../.ssh ../.config/tool \
                 ../Documents ../Documents/taxes.pdf ../other/.env ../other/id_rsa ../bad\x1b[2J ../fine";
    let entries: Vec<String> = named
        .split(' ')
        .map(|it| format!("\"file:{it}\""))
        .collect();
    machine.write("package.json", &format!("[{}]", entries.join(",")));
    let ran = machine.run(&["--json", "false"]).finish();
    let home = text(&machine.home);
    assert_eq!(
        remedies(&ran, "hints"),
        [format!("path allow-read {home}/fine")]
    );
}
on!(a_manifest_cannot_ask_for_what_is_private: landlock);

fn public_variables_pass(machine: &Machine) {
    machine
        .run(&["-c", "echo $NEXT_PUBLIC_API_KEY,$VITE_API_KEY,$API_KEY"])
        .env("NEXT_PUBLIC_API_KEY", "shown")
        .env("VITE_API_KEY", "sk_live_0123456789abcdefghij")
        .env("API_KEY", "hidden")
        .finish()
        .gave("shown,,\n");
}
on!(public_variables_pass: landlock);

fn gits_settings_in_variables_are_withheld_as_a_set(machine: &Machine) {
    machine
        .run(&["-c", "git config --default none a.b"])
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", "a.b")
        .env("GIT_CONFIG_VALUE_0", "true")
        .finish()
        .gave("none\n");
}
on!(gits_settings_in_variables_are_withheld_as_a_set: landlock; needs = [system("git")]);
