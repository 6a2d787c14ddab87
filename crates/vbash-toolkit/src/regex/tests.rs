//! The syntaxes on examples, and the two engines against each other and against regex-automata.

use super::*;

fn regex(syntax: Syntax, pattern: &str) -> Regex {
    Regex::new(pattern.as_bytes(), Options::new(syntax, true)).unwrap()
}

/// The match and its groups, joined by commas.
fn groups(syntax: Syntax, pattern: &str, text: &str) -> Option<String> {
    let regex = regex(syntax, pattern);
    let captures = regex.captures_at(text.as_bytes(), 0).unwrap()?;
    let shown: Vec<&str> = (0..=regex.group_count())
        .map(|group| captures.get(group).map_or("-", |at| &text[at]))
        .collect();
    Some(shown.join(","))
}

#[test]
fn examples_give_their_groups() {
    for (syntax, pattern, text, expected) in [
        (Syntax::Extended, "a|ab|abc", "xabcd", "abc"),
        (
            Syntax::Extended,
            "(a|ab)(c|bcd)(x)?",
            "abcd",
            "abcd,a,bcd,-",
        ),
        (Syntax::Extended, "(a*)*b", "aab", "aab,aa"),
        (Syntax::Extended, "(.*)(.)$", "née", "née,né,e"),
        (Syntax::Extended, "[[:upper:]]\\w+", "un Été", "Été"),
        (Syntax::Basic, "\\(a*\\)b\\1", "aaaba", "aba,a"),
        (Syntax::Basic, "*a+\\{2\\}", "*a++", "*a++"),
        (Syntax::Awk, "[\\]\\t]+\\y", "a]\tb", "]\t"),
        (Syntax::Emacs, "\\(a\\|b\\)+", "ab", "ab,b"),
        (Syntax::Perl, "a|ab", "ab", "a"),
        (Syntax::Perl, "(?<=\\$)\\d+?(?!\\d)", "1 $23", "23"),
        (Syntax::Perl, "(?i)key=\\K\\S+", "KEY=v w", "v"),
        (
            Syntax::Perl,
            "\\((?:[^()]++|(?R))*\\)",
            "((a(b))c",
            "(a(b))",
        ),
        (Syntax::Perl, "\"[^\"]*\"(*SKIP)(*F)|\\w+", "\"a\" b", "b"),
        (Syntax::Perl, "(<)?a(?(1)>|!)", "<a! ", "a!,-"),
        (Syntax::Oniguruma, "(?<x>\\p{L})\\k<x>$", "aéé\n", "éé,é"),
        (Syntax::Rust, "[a-z&&[^b]]+", "bacb", "ac"),
    ] {
        assert_eq!(
            groups(syntax, pattern, text).as_deref(),
            Some(expected),
            "{pattern}"
        );
    }
}

#[test]
fn nested_repetition_takes_polynomial_time() {
    let text = "a".repeat(5000) + "b";
    for pattern in ["^(a+)+$", "(a|aa)*(a*)*[cd]", "(.*)(.*)(.*)(.*)[cd]"] {
        assert_eq!(groups(Syntax::Extended, pattern, &text), None);
    }
}

#[test]
fn oversized_patterns_are_refused() {
    for pattern in [
        "(".repeat(1000),
        format!("a{}", "+".repeat(1000)),
        "a{32768}".into(),
    ] {
        let error = Regex::new(pattern.as_bytes(), Options::new(Syntax::Extended, true))
            .err()
            .unwrap();
        assert_eq!(error.to_string(), "Regular expression too big");
    }
}

fn random_pattern(random: &mut fastrand::Rng, depth: u32) -> String {
    let mut inner = || random_pattern(&mut random.fork(), depth - 1);
    if depth == 0 {
        return random
            .choice([
                "a", "b", "ab", "é", ".", "[ab]", "[^a]", "\\w", " ", "a*", ".*", "[bé]+",
            ])
            .unwrap()
            .into();
    }
    let left = inner();
    let right = inner();
    match random.u32(..8) {
        0 => format!("({left}|{right})"),
        1 => format!(
            "({left}b){}",
            random.choice(["*", "+", "?", "{2}", "{1,2}"]).unwrap()
        ),
        2 => format!("{left}{}", random.choice(["$", "\\b", "\\b."]).unwrap()),
        3 => format!("(^{left}|{right})"),
        _ => left + &right,
    }
}

#[test]
fn engines_agree_with_regex_automata() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let pattern = random_pattern(&mut random, 3);
        let reference = regex_automata::meta::Regex::new(&pattern).unwrap();
        let first = regex(Syntax::Rust, &pattern);
        let longest = regex(Syntax::Extended, &pattern);
        let dfa = Dfa::build(&longest.tree, &longest.options)
            .unwrap()
            .unwrap();
        for _ in 0..20 {
            let len = random.choice([2, 6, 12, 200]).unwrap();
            let text: String = (0..len)
                .map(|_| random.choice(['a', 'a', 'b', 'b', ' ', 'é']).unwrap())
                .collect();
            let expected = reference.find(&text).map(|found| found.range());
            assert_eq!(
                first.find_at(text.as_bytes(), 0).unwrap(),
                expected,
                "{pattern} on {text}"
            );
            let found = longest.find_at(text.as_bytes(), 0).unwrap();
            assert_eq!(
                found.as_ref().map(|at| at.start),
                expected.as_ref().map(|at| at.start),
                "{pattern} on {text}"
            );
            assert!(
                found.map(|at| at.end) >= expected.as_ref().map(|at| at.end),
                "{pattern} on {text}"
            );
            let wrong = if expected.is_some() {
                Verdict::NoMatch
            } else {
                Verdict::Match
            };
            assert!(
                dfa.search(text.as_bytes(), 0).unwrap() != wrong,
                "{pattern} on {text}"
            );
        }
    }
}

#[test]
fn searching_a_whole_buffer_finds_the_lines_that_match_alone() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut sampled_prefilters = 0;
    for _ in 0..100 {
        let pattern = format!(
            "aa{}{}",
            random_pattern(&mut random, 2),
            random.choice(["", " *é", "(é|bb)"]).unwrap()
        );
        let reference = regex_automata::meta::Regex::new(&pattern).unwrap();
        let ours = regex(Syntax::Extended, &pattern);
        let text: String = (0..sample::MIN_SAMPLE)
            .map(|_| {
                random
                    .choice("aaaaab é\n".chars().collect::<Vec<_>>())
                    .unwrap()
            })
            .collect();
        let mut found = Vec::new();
        let mut start = 0;
        while let Some(line) = ours.find_line(text.as_bytes(), start, b'\n').unwrap() {
            start = line.end + 1;
            found.push(&text[line]);
        }
        assert_eq!(
            found,
            text.lines()
                .filter(|line| reference.is_match(line))
                .collect::<Vec<_>>(),
            "{pattern}"
        );
        sampled_prefilters += usize::from(ours.rare_literals.get().is_some_and(Option::is_some));
    }
    assert!(sampled_prefilters > 10, "{sampled_prefilters}");
}

fn random_text(random: &mut fastrand::Rng, len: usize) -> String {
    let letters = ['a', 'b', 'c', 'a', 'b', 'c', 'B', ' ', 'é'];
    (0..len).map(|_| random.choice(letters).unwrap()).collect()
}

/// The same pattern, for the backtracker alone.
fn backtracking(patterns: &[String], options: Options) -> Regex {
    let patterns = patterns.iter().map(String::as_bytes);
    let tree = Tree::parse(patterns, &options, &mut Lease::default()).unwrap();
    let mut regex = Regex::from_tree(tree, options).unwrap();
    regex.dfa.get_or_init(|| None);
    if let Matcher::Program { program, .. } = &mut regex.matcher {
        program.is_small = false;
    }
    regex
}

fn assert_same_matches(ours: &Regex, reference: &Regex, text: &str, patterns: &[String]) {
    let all = |regex: &Regex| -> Vec<Vec<usize>> {
        let matches = regex.matches(text.as_bytes());
        matches
            .map(|found| found.unwrap().slots().to_vec())
            .collect()
    };
    let expected = all(reference);
    assert_eq!(all(ours), expected, "{patterns:?} on {text}");
    let is_match = ours.is_match(text.as_bytes()).unwrap();
    assert_eq!(is_match, !expected.is_empty(), "{patterns:?} on {text}");
}

#[test]
fn a_search_on_the_stack_finds_the_backtrackers_groups() {
    let mut random = fastrand::Rng::with_seed(13);
    for round in 0..400 {
        let patterns = [random_pattern(&mut random, round % 4)];
        let syntax = random.choice([Syntax::Extended, Syntax::Rust]).unwrap();
        let ours = regex(syntax, &patterns[0]);
        let reference = backtracking(&patterns, ours.options);
        for len in [0, 3, 8, 30] {
            assert_same_matches(&ours, &reference, &random_text(&mut random, len), &patterns);
        }
        // These are too long, or too deep, for the stack.
        let long = random.choice(["a", "ab"]).unwrap().repeat(5000);
        if round % 40 < 4 {
            assert_same_matches(&ours, &reference, &format!("b {long}b"), &patterns);
        }
    }
}

#[test]
fn many_patterns_match_as_one_choice_does() {
    let mut random = fastrand::Rng::with_seed(17);
    let mut indexed = 0;
    for _ in 0..60 {
        let shortest = random.usize(1..6);
        let are_plain = random.bool();
        let mut member = |_| {
            let len = random.usize(shortest..11);
            let word = random_text(&mut random, len);
            match random.u32(..4) {
                0 if !are_plain => format!("{word}b{}", random_pattern(&mut random, 0)),
                1 if !are_plain => format!(
                    "{}{word}(c|a)",
                    random.choice(["^", "[ab]", ".", "a+"]).unwrap()
                ),
                _ => word,
            }
        };
        let mut patterns: Vec<String> = (0..frame::MIN_PATTERNS).map(&mut member).collect();
        let texts: Vec<String> = patterns
            .iter()
            .map(|pattern| pattern.replace(['^', '[', ']'], ""))
            .collect();
        let syntax = random.choice([Syntax::Extended, Syntax::Rust]).unwrap();
        // Rust's parser reads a long pattern on a worker, which needs a kernel.
        if are_plain && syntax == Syntax::Extended && random.bool() {
            patterns = vec![format!("\\b({})", patterns.join("|"))];
        }
        let options = Options {
            ignore_case: random.bool(),
            extent: random
                .choice([Extent::Anywhere, Extent::Word, Extent::Whole])
                .unwrap(),
            ..Options::new(syntax, true)
        };
        let ours = Regex::any_of(patterns.iter().map(String::as_bytes), options).unwrap();
        indexed += usize::from(matches!(ours.matcher, Matcher::Many(_)));
        let reference = backtracking(&patterns, options);
        let factored = Dfa::build(&reference.tree, &options).unwrap().unwrap();
        for text in texts.iter().take(20) {
            let padded = [
                random_text(&mut random, 12),
                text.clone(),
                random_text(&mut random, 12),
            ]
            .concat();
            for text in [text, &padded] {
                assert_same_matches(&ours, &reference, text, &patterns);
                let wrong = match reference.is_match(text.as_bytes()).unwrap() {
                    true => Verdict::NoMatch,
                    false => Verdict::Match,
                };
                assert!(
                    factored.search(text.as_bytes(), 0).unwrap() != wrong,
                    "{patterns:?} on {text}"
                );
            }
        }
    }
    assert!(indexed > 40, "{indexed}");
}

#[test]
fn many_matches_in_one_text_do_not_each_reread_it() {
    let word = |number: usize| format!("w{number:02}rd");
    let patterns: Vec<String> = (0..frame::MIN_PATTERNS)
        .map(|number| word(number) + "[0-9]+")
        .collect();
    let options = Options::new(Syntax::Extended, true);
    let ours = Regex::any_of(patterns.iter().map(String::as_bytes), options).unwrap();
    let reference = backtracking(&patterns, options);
    let Matcher::Many(many) = &ours.matcher else {
        panic!("the patterns are not indexed");
    };
    let whole_choice = &many.rereading.as_ref().unwrap().whole_choice;
    for (count, gives_way) in [(20, false), (400, true)] {
        let text: String = (0..count).map(|index| word(index % 50) + "12 ").collect();
        assert_same_matches(&ours, &reference, &text, &patterns);
        assert_eq!(whole_choice.get().is_some(), gives_way, "{count}");
    }
}
