//! What no built-in workflow brings about: wide graphs, hostile Markdown and very long lists.

use std::collections::BTreeMap;

use tollgate_events::{Seq, Timestamp};
use tollgate_workflows::StepState;

use super::chart::Chart;
use super::difference::Difference;
use super::graph::Graph;
use super::pager::Pager;
use super::{prose, words};
use crate::cost::Cost;
use crate::history::Node;

/// Each step follows some of those before it, by a pattern that the seed sets.
fn tangle(seed: usize, size: usize) -> Vec<Node> {
    let name = |step: usize| format!("{step} {}", "배포 ".repeat(step * seed % 9));
    let follows = |step: usize, earlier: usize| {
        crc32fast::hash(format!("{seed} {step} {earlier}").as_bytes()) as usize % 101 < seed * 2
    };
    let node = |step| Node {
        name: name(step),
        after: (0..step).filter(|earlier| follows(step, *earlier)).map(name).collect(),
        status: StepState::Pending,
        cost: Cost::default(),
    };
    (0..size).map(node).collect()
}

#[test]
fn in_any_graph_steps_lie_apart_inside_the_drawing_and_after_their_parents() {
    for (seed, size) in (0..40).flat_map(|seed| [0, 1, 7, 40].map(|size| (seed, size))) {
        let steps = tangle(seed, size);
        let graph = Graph::new(&steps);
        for drawing in [&graph.wide, &graph.narrow] {
            assert_eq!(drawing.places.len(), size);
            assert_eq!(drawing.edges.len(), steps.iter().map(|it| it.after.len()).sum::<usize>());
            for (index, a) in drawing.places.iter().enumerate() {
                assert!(a.x >= 0 && a.x + a.width <= drawing.width, "seed {seed}: {a:?}");
                assert!(a.y >= 0 && a.y + a.height <= drawing.height, "seed {seed}: {a:?}");
                for b in &drawing.places[..index] {
                    let beside = a.x >= b.x + b.width || b.x >= a.x + a.width;
                    let above = a.y >= b.y + b.height || b.y >= a.y + a.height;
                    assert!(beside || above, "seed {seed}: {a:?} is on {b:?}");
                }
            }
        }
        let placed = || steps.iter().zip(&graph.wide.places);
        for (step, place) in placed() {
            let mut parents = placed().filter(|(it, _)| step.after.contains(&it.name));
            assert!(parents.all(|(_, parent)| parent.x + parent.width < place.x), "seed {seed}");
        }
        assert!(graph.narrow.width <= 120, "seed {seed}");
    }
}

#[test]
fn markdown_runs_nothing_and_fetches_nothing() {
    for (markdown, html) in [
        ("a <b onclick=x>", "<p>a &lt;b onclick=x&gt;</p>\n"),
        ("<script>x</script>", "<pre><code>&lt;script&gt;x&lt;/script&gt;</code></pre>\n"),
        ("[a](javascript:x) [b](/c) <d@e.test>", "<p>a b d@e.test</p>\n"),
        ("![a](https://b.test/c.png)", "<p><a href=\"https://b.test/c.png\">a</a></p>\n"),
        ("[![a](http://b.test)](http://c.test)", "<p><a href=\"http://c.test/\">a</a></p>\n"),
        ("# a", "<h3>a</h3>\n"),
    ] {
        assert_eq!(prose::html(markdown).0, html);
    }
    let table = prose::html("| a |\n|--:|\n| b |").0;
    assert!(table.contains("<td>b</td>") && !table.contains("style"), "{table}");
}

#[test]
fn a_long_difference_is_counted_whole_and_shown_in_part() {
    let text = |word: &str| String::from_iter((0..20_000).map(|line| format!("{word} {line}\n")));
    let difference = Difference::between(&text("old"), &text("new"));
    assert_eq!((difference.added, difference.removed), (20_000, 20_000));
    assert_eq!(difference.hunks.iter().map(Vec::len).sum::<usize>(), 2_000);
    assert_eq!(difference.lines_left_out, 38_000);
}

#[test]
fn a_page_holds_the_chosen_item() {
    let page = |at: Option<u32>, total| Pager::new("x", at.map(Seq), total).map(|it| it.numbers());
    assert_eq!(page(None, 5_020).unwrap(), 4_971..=5_020);
    assert_eq!(page(Some(4_970), 5_020).unwrap(), 4_921..=4_970);
    assert_eq!(page(Some(1), 5_020).unwrap(), 1..=20);
    assert!(page(None, 0).unwrap().is_empty());
    assert!(page(Some(0), 3).is_err() && page(Some(4), 3).is_err());
}

#[test]
fn an_unknown_or_tiny_price_is_never_zero() {
    let cost = |known_micro_usd, unpriced_calls| Cost {
        known_micro_usd,
        unpriced_calls,
        ..Cost::default()
    };
    assert_eq!(words::cost(&cost(0, 1)), "unknown");
    assert_eq!(words::cost(&cost(1_500_000, 1)), "$1.50 + unknown");
    assert_eq!(words::cost(&cost(3, 0)), "<$0.0001");
    let estimated = |cost| Cost { estimated_micro_usd: 500_000, estimated_calls: 1, ..cost };
    assert_eq!(words::cost(&estimated(cost(1_500_000, 1))), "$2.00 (estimate)");
    assert_eq!(words::cost(&estimated(cost(0, 2))), "$0.50 (estimate) + unknown");
}

#[test]
fn the_chart_goes_back_to_the_first_call_but_not_past_90_days() {
    let by_day = BTreeMap::from([("1970-04-11".to_owned(), Cost::default())]);
    let chart = |today: u64, days| Chart::new(&by_day, days, Timestamp(today * 86_400_000));
    assert_eq!(chart(100, None).bars.len(), 14);
    assert_eq!(chart(130, None).bars[0].name, "1970-04-11");
    assert_eq!(chart(900, None).bars.len(), 90);
    assert_eq!(chart(900, Some(u32::MAX.into())).bars.len(), 90);
}
