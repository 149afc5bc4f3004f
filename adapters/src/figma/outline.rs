//! A node and what is in it, a line for each layer, with what it takes to build it.

use itertools::Itertools;
use serde_json::Value;
use tollgate_workflows::markdown::{clip, one_line};

use crate::json;

const MAX_LAYERS: usize = 400;
pub(super) const MAX_DEPTH: usize = 24;
const MAX_LINE_CHARS: usize = 1_000;
const MAX_TEXT_BYTES: usize = 60_000;

/// What Figma gives for one id: its `document`, and the `styles` and `components` that it uses.
pub(super) struct Outline<'a>(pub(super) &'a Value);

impl Outline<'_> {
    pub(super) fn title(&self) -> String {
        name(&self.0["document"])
    }

    /// Of too many layers the deepest are left out, so that the whole is still seen.
    pub(super) fn text(&self) -> String {
        let root = &self.0["document"];
        let (lines, shown) = self.lines(MAX_DEPTH, |node, is_last_level| {
            let inside = if is_last_level { count(node, usize::MAX) - 1 } else { 0 };
            (inside > 0).then(|| format!(" [{inside} more in node {}]", json::text(&node["id"])))
        });
        match count(root, usize::MAX) {
            all if all == shown => lines,
            all => format!(
                "[Truncated: only {shown} of its {all} layers follow. A link to a part shows more.]\n{lines}"
            ),
        }
    }

    /// The top levels of something large. Each part has its id, by which it can be read next.
    pub(super) fn overview(&self, depth: usize) -> String {
        let (lines, shown) =
            self.lines(depth, |node, _| Some(format!(" [node {}]", json::text(&node["id"]))));
        format!(
            "[An overview: {shown} of its top layers follow. To read a part, put its node in the link, as in ?node-id=1-2.]\n{lines}"
        )
    }

    /// Also gives their number. `note` ends a node's line, and is told whether no level follows.
    fn lines(
        &self,
        max_depth: usize,
        note: impl Fn(&Value, bool) -> Option<String>,
    ) -> (String, usize) {
        let root = &self.0["document"];
        let depth = (1..=max_depth).rfind(|depth| count(root, *depth) <= MAX_LAYERS).unwrap_or(1);
        let (mut lines, mut shown, mut stack) = (String::new(), 0, vec![(root, 0)]);
        while shown < MAX_LAYERS && lines.len() < MAX_TEXT_BYTES {
            let Some((node, level)) = stack.pop() else { break };
            lines += &format!("{}{}", "  ".repeat(level), clip(&self.line(node), MAX_LINE_CHARS));
            lines.extend(note(node, level == depth));
            lines.push('\n');
            if level < depth {
                stack.extend(visible(&node["children"]).rev().map(|child| (child, level + 1)));
            }
            shown += 1;
        }
        (lines, shown)
    }

    fn line(&self, node: &Value) -> String {
        let size = size(node).map(|(width, height)| format!("{}x{}", round(width), round(height)));
        let named = |list: &str, id: &Value| self.0[list].get(id.as_str()?).map(name);
        let styles = node["styles"].as_object().into_iter().flatten();
        let styles =
            styles.filter_map(|(of, id)| Some(format!("{of} style {:?}", named("styles", id)?)));
        let effects = visible(&node["effects"]).map(|it| json::text(&it["type"]).to_lowercase());
        let stroke = |colours| format!("stroke {colours} {}", number(&node["strokeWeight"]));
        let traits = [
            size,
            named("components", &node["componentId"]).map(|name| format!("of {name:?}")),
            layout(node),
            font(&node["style"]),
            paints(&node["fills"]).map(|colours| format!("fill {colours}")),
            paints(&node["strokes"]).map(stroke),
            radius(node),
            node["opacity"].as_f64().map(|opacity| format!("opacity {}", round(opacity))),
        ];
        let words = node["characters"].as_str().map(|words| format!("text {words:?}"));
        let traits = traits.into_iter().flatten().chain(effects).chain(styles).chain(words);
        let traits = String::from_iter(traits.map(|it| format!(", {it}")));
        format!("{} {:?}{traits}", json::text(&node["type"]), name(node))
    }
}

pub(super) fn size(node: &Value) -> Option<(f64, f64)> {
    let bounds = &node["absoluteBoundingBox"];
    bounds["width"].as_f64().zip(bounds["height"].as_f64())
}

/// The node itself, and those down to this far below it.
fn count(node: &Value, depth: usize) -> usize {
    let children = visible(&node["children"]).filter(|_| depth > 0);
    1 + children.map(|child| count(child, depth - 1)).sum::<usize>()
}

fn visible(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    json::items(list).iter().filter(|it| it["visible"] != false)
}

fn layout(node: &Value) -> Option<String> {
    let direction = match node["layoutMode"].as_str()? {
        "HORIZONTAL" => "row",
        "VERTICAL" => "column",
        "GRID" => "grid",
        _ => return None,
    };
    let padding =
        ["Top", "Right", "Bottom", "Left"].map(|side| number(&node[format!("padding{side}")]));
    let aligned =
        |(word, key): (&str, &str)| Some(format!(" {word} {}", node[key].as_str()?.to_lowercase()));
    let axes = [("justify", "primaryAxisAlignItems"), ("align", "counterAxisAlignItems")];
    let (gap, aligned) =
        (number(&node["itemSpacing"]), String::from_iter(axes.into_iter().filter_map(aligned)));
    Some(format!("{direction} gap {gap} padding {}{aligned}", padding.join(" ")))
}

/// Corners that differ come clockwise from the top left, as in CSS.
fn radius(node: &Value) -> Option<String> {
    let radii = match node["rectangleCornerRadii"].as_array() {
        Some(each) => each.iter().map(number).join(" "),
        None => number(node.get("cornerRadius")?),
    };
    Some(format!("radius {radii}"))
}

fn font(style: &Value) -> Option<String> {
    let [weight, size] = ["fontWeight", "fontSize"].map(|key| number(&style[key]));
    let height = style["lineHeightPx"].as_f64().map(|it| format!("/{}", round(it)));
    let family = style["fontFamily"].as_str()?;
    Some(format!("font {family} {weight} {size}{}", height.unwrap_or_default()))
}

fn paints(list: &Value) -> Option<String> {
    let paint = |paint: &Value| {
        let opacity = paint["opacity"].as_f64().unwrap_or(1.0);
        let stops = visible(&paint["gradientStops"])
            .map(|it| format!(" {}", colour(&it["color"], opacity)));
        match json::text(&paint["type"]) {
            "SOLID" => colour(&paint["color"], opacity),
            kind => kind.to_lowercase() + &String::from_iter(stops),
        }
    };
    Some(visible(list).map(paint).join(" + ")).filter(|all| !all.is_empty())
}

/// As in CSS.
fn colour(channels: &Value, opacity: f64) -> String {
    let byte = |share: f64| (share * 255.0).round() as u8;
    let [r, g, b] = ["r", "g", "b"].map(|key| byte(channels[key].as_f64().unwrap_or(0.0)));
    match byte(channels["a"].as_f64().unwrap_or(1.0) * opacity) {
        u8::MAX => format!("#{r:02X}{g:02X}{b:02X}"),
        alpha => format!("#{r:02X}{g:02X}{b:02X}{alpha:02X}"),
    }
}

fn name(named: &Value) -> String {
    clip(&one_line(json::text(&named["name"])), 100)
}

/// Figma leaves out a zero.
fn number(value: &Value) -> String {
    round(value.as_f64().unwrap_or(0.0)).to_string()
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
