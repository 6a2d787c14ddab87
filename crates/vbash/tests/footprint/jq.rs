//! jq under a small budget, above all on arrays whose values would not fit in it, so that their items stay text.

use std::time::Duration;

use vbash::{ByteSize, Exit, Policy, Resource, Sandbox, Vbash};

use super::{HEAP, alone};

const BUDGET: ByteSize = ByteSize::mib(5);
/// About 600 KB of items, whose values take 9 MB.
const INPUT: &str = r#"
    seq 15000 | sed 's/.*/{"n":&,"a":[[],[],[]],"s":"é\\t"}/' > lines
    { echo '['; sed '$!s/$/,/' lines; echo ']'; } > array
"#;

fn empty_sandbox(memory: ByteSize) -> Vbash {
    let policy = Policy::new()
        .max_memory(memory)
        .timeout(Duration::from_secs(300));
    Vbash::builder().policy(policy).build().unwrap()
}

fn sandbox(memory: ByteSize) -> Vbash {
    let mut bash = empty_sandbox(memory);
    assert!(bash.exec(INPUT).unwrap().exit.success());
    bash
}

#[test]
fn a_large_array_is_read_within_a_budget_that_its_values_exceed() {
    let _turn = alone();
    let before = HEAP.current_usage();
    let mut bash = sandbox(BUDGET);
    HEAP.reset_peak_usage();
    for (script, expected) in [
        ("jq -c '.[]' array | cmp - lines", ""),
        (
            "jq -sc 'reverse[:2][]' lines | cut -c6-10",
            "15000\n14999\n",
        ),
        (
            "jq -c 'sort_by(-.n)[1], (group_by(.n % 2) | map(length))' array",
            "{\"n\":14999,\"a\":[[],[],[]],\"s\":\"é\\t\"}\n[7500,7500]\n",
        ),
        (
            "sed '14000s/\\[\\]/[1,]/' array | jq . 2>&1 | cut -d' ' -f4-",
            "Expected another array element at line 14000, column 20\n",
        ),
    ] {
        let output = bash.exec(script).unwrap();
        assert_eq!(output.stderr_text(), "", "{script}");
        assert_eq!(output.stdout_text(), expected, "{script}");
    }
    assert!(HEAP.peak_usage() - before < BUDGET.as_usize());
}

#[test]
fn its_items_are_built_and_charged_when_it_is_changed() {
    let _turn = alone();
    let script = "jq -c '.[7] = 0 | [.[7], .[-1].n, length]' array";
    let output = sandbox(BUDGET).exec(script).unwrap();
    assert_eq!(output.exit, Exit::Limit(Resource::Memory));
    let output = sandbox(ByteSize::mib(32)).exec(script).unwrap();
    assert_eq!(output.stdout_text(), "[0,15000,15000]\n");
}

#[test]
fn a_long_filter_is_charged_only_for_the_steps_that_it_keeps() {
    let _turn = alone();
    // `halt` cannot run directly, so each attempt on the rest of the pipeline fails.
    let stages = r#"test("a") | tostring | "#.repeat(60);
    let script = format!(r#"jq -n '"a" | {stages} ., halt'"#);
    let output = empty_sandbox(BUDGET).exec(&script).unwrap();
    assert_eq!(output.stdout_text(), "\"false\"\n");
}

#[test]
fn the_containers_that_are_open_in_deep_input_are_charged() {
    let _turn = alone();
    let script = r#"jq -n '"[" * 9999 | try fromjson catch 1'"#;
    let output = empty_sandbox(ByteSize::mib(2)).exec(script).unwrap();
    assert_eq!(output.exit, Exit::Limit(Resource::Memory));
    let output = empty_sandbox(BUDGET).exec(script).unwrap();
    assert_eq!(output.stdout_text(), "1\n");
}
