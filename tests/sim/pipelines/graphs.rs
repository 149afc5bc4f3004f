//! Random templates. What each step gives follows from what it is given, so a wrong or missing
//! value anywhere changes the final state.

use fastrand::Rng;

pub(super) const SIGNAL: &str = "go";
/// What a script that always fails holds.
pub(super) const FAILING: &str = "exit 1";
pub(super) const NOT_IDEMPOTENT: &str = "only once";

const SHARED: [(&str, &str); 4] =
    [("log", "append"), ("lists", "merge_lists"), ("maps", "merge_maps"), ("total", "sum")];

/// Every key that has a reducer, as a digest that stays short.
const SEEN: &str = "{{ log | length }}.{{ log | last | default(0) | string | length }}.{{ lists | join | length }}.{{ maps | list | join }}.{{ total }}";

struct Node {
    name: String,
    after: Vec<usize>,
    /// `None` for a router, whose routes are known only once the later steps are.
    keys: Option<String>,
}

pub(super) fn template(rng: &mut Rng, trigger: &str, callee: Option<&str>) -> String {
    let mut nodes =
        vec![Node { name: "seed".into(), after: Vec::new(), keys: Some(String::new()) }];
    let mut has_signal = callee.is_none();
    for number in 1..rng.usize(2..if callee.is_some() { 12 } else { 4 }) {
        let mut after = Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.usize(..nodes.len())));
        after.sort();
        after.dedup();
        let name = format!("s{number}");
        let keys = (rng.u32(..6) > 0).then(|| step(rng, &name, callee, &mut has_signal));
        nodes.push(Node { name, after, keys });
    }
    let mut text = format!("parallel = {}\n[worktrees.tree]\n[reducers]\n", rng.u32(1..5));
    text.extend(SHARED.map(|(key, reducer)| format!("{key} = \"{reducer}\"\n")));
    text += &format!("[steps.start]\nkind = \"trigger\"\n{trigger}\n");
    text += "[steps.never]\nkind = \"trigger\"\non = \"repo_added\"\n";
    for ((key, _), value) in SHARED.iter().zip(["0", "[]", "{}", "0"]) {
        text += &format!(
            "[steps.first_{key}]\nafter = \"start\"\nbody = \"set\"\nsave = \"{key}\"\nvalue = {value}\n"
        );
    }
    let firsts = SHARED.map(|(key, _)| format!("first_{key}"));
    text += &format!(
        "[steps.seed]\nkind = \"join\"\nafter = {:?}\n",
        [&firsts[..], &["never".into()]].concat()
    );
    for (place, Node { name, after, keys }) in nodes.iter().enumerate().skip(1) {
        let after = Vec::from_iter(after.iter().map(|before| &nodes[*before].name));
        let keys = keys.clone().unwrap_or_else(|| {
            let next = nodes.iter().filter(|node| node.after.contains(&place)).map(|node| &node.name);
            let (yes, no): (Vec<_>, Vec<_>) = next.partition(|_| rng.bool());
            format!("kind = \"router\"\nroutes = [{{ when = \"(total + log | length) is odd\", to = {yes:?} }}]\ndefault = {no:?}")
        });
        text += &format!("[steps.{name}]\nafter = {after:?}\n{keys}\n");
    }
    text
}

fn step(rng: &mut Rng, name: &str, callee: Option<&str>, has_signal: &mut bool) -> String {
    let (kind, seen) = match rng.u32(..4) {
        0 => (
            format!(
                "kind = \"for_each\"\nitems = \"range({}) | list\"\nparallel = {}",
                rng.u32(..4),
                rng.u32(1..4)
            ),
            format!("{name}.{{{{ item }}}}.{SEEN}"),
        ),
        _ => ("kind = \"join\"".into(), format!("{name}.{SEEN}")),
    };
    let script = |run: &str| {
        format!("body = \"script\"\nrun = \"{run}\"\nargs = [\"{seen}\"]\nsave = \"log\"")
    };
    let retry = "retry = { times = 2, delay = \"20s\" }";
    let body = match (rng.u32(..15), callee) {
        (0, _) => format!(
            "body = \"set\"\nsave = \"total\"\nvalue = \"{{{{ total + {} }}}}\"",
            rng.u32(1..4)
        ),
        (1, _) => format!("body = \"set\"\nsave = \"lists\"\nvalue = [\"{seen}\", \"{name}\"]"),
        (2, _) => format!(
            "body = \"model\"\nprompt = \"Echo\"\ninput = \"{seen}\"\nschema.echo = \"string\"\nsave = \"maps\""
        ),
        (3, _) => script("echo") + "\nworktree = \"tree\"",
        (4, _) => format!("{}\n{retry}", script("echo")),
        (5, _) => script(NOT_IDEMPOTENT) + "\nidempotent = false",
        (6, _) => format!("{}\n{retry}\ncontinue_on_fail = true", script(FAILING)),
        (7, _) => format!("body = \"human\"\nshow = \"{seen}\"\ntimeout = \"4m\""),
        (8, _) => format!("body = \"wait\"\nfor = \"{}s\"", rng.u32(1..200)),
        (9, _) => format!("body = \"comment\"\nissue = 1\ntext = \"{seen}\"\n{retry}"),
        (10, _) => format!("body = \"post\"\ntext = \"{seen}\""),
        (11, _) if !std::mem::replace(has_signal, true) => {
            return format!(
                "kind = \"join\"\nbody = \"wait\"\nsignal = \"{SIGNAL}\"\nsave = \"log\""
            );
        }
        (_, Some(callee)) => format!("body = \"pipeline\"\npipeline = \"{callee}\""),
        (_, None) => script("echo"),
    };
    format!("{kind}\n{body}")
}
