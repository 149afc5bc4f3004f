//! Steps in columns, each after the longest path that leads to it. An edge that spans columns gets
//! a slot of its own in each, so it never runs behind a step.

use super::{Drawing, Edge, Place, is_reached, price};
use crate::history::Node;

const MARGIN: i32 = 4;
const MAX_WIDTH: i32 = 220;
const HEIGHT: i32 = 54;
const SECOND_LINE: i32 = 18;
const ROW_GAP: i32 = 12;
const MIN_COLUMN_GAP: i32 = 22;
const MAX_COLUMN_GAP: i32 = 72;

/// A step, or the edges from it on their way through a later column.
struct Slot {
    step: usize,
    height: i32,
    /// Of its middle.
    y: i32,
}

pub(super) fn draw(steps: &[Node], parents: &[Vec<usize>]) -> Drawing {
    let (mut layer, mut reach) = (vec![0; steps.len()], vec![0; steps.len()]);
    for (step, parents) in parents.iter().enumerate() {
        layer[step] = parents.iter().map(|parent| layer[*parent] + 1).max().unwrap_or(0);
        parents.iter().for_each(|parent| reach[*parent] = layer[step].max(reach[*parent]));
    }
    let wraps = steps.iter().any(|step| width_for(step) > MAX_WIDTH);
    let height = HEIGHT + if wraps { SECOND_LINE } else { 0 };

    let mut columns: Vec<Vec<Slot>> = Vec::new();
    for column in 0..layer.iter().max().map_or(0, |last| last + 1) {
        let slot = |step: usize| {
            let (sources, height) = match layer[step] {
                own if own == column => (&parents[step][..], height),
                own if own < column && column < reach[step] => (&[step][..], 0),
                _ => return None,
            };
            let sum: i32 = sources.iter().map(|source| y_in(&columns[column - 1], *source)).sum();
            Some(Slot { step, height, y: sum / sources.len().max(1) as i32 })
        };
        let slots = spread((0..steps.len()).filter_map(slot).collect());
        columns.push(slots);
    }
    let top = columns.iter().flatten().map(|slot| slot.y - slot.height / 2).min().unwrap_or(0);
    columns.iter_mut().flatten().for_each(|slot| slot.y += MARGIN - top);

    // The left and right side of each column. Steep edges get more room.
    let mut sides: Vec<(i32, i32)> = Vec::new();
    for (column, slots) in columns.iter().enumerate() {
        let own = || slots.iter().filter(|slot| layer[slot.step] == column);
        let rises = own().flat_map(|slot| {
            parents[slot.step].iter().map(|it| (y_in(&columns[column - 1], *it) - slot.y).abs())
        });
        let gap = (MIN_COLUMN_GAP + rises.max().unwrap_or(0) / 3).min(MAX_COLUMN_GAP);
        let left = sides.last().map_or(MARGIN, |(_, right)| right + gap);
        let width = own().map(|slot| width_for(&steps[slot.step])).max().unwrap_or(0);
        sides.push((left, left + width.min(MAX_WIDTH)));
    }

    let mut drawing = Drawing::default();
    for (step, parents) in parents.iter().enumerate() {
        let ((x, right), y) = (sides[layer[step]], y_in(&columns[layer[step]], step));
        drawing.places.push(Place { x, y: y - height / 2, width: right - x, height });
        for &parent in parents {
            let mut from = y_in(&columns[layer[parent]], parent);
            let mut path = format!("M{} {from}", sides[layer[parent]].1);
            for column in layer[parent] + 1..=layer[step] {
                let ((left, right), is_last) = (sides[column], column == layer[step]);
                let to = if is_last { y } else { y_in(&columns[column], parent) };
                let (middle, end) = ((sides[column - 1].1 + left) / 2, left - 4);
                path += &format!("C{middle} {from} {middle} {to} {end} {to}");
                path += &format!("H{}", if is_last { left } else { right });
                from = to;
            }
            let is_taken = is_reached(&steps[parent]) && is_reached(&steps[step]);
            drawing.edges.push(Edge { path, is_taken });
        }
    }
    let bottoms = columns.iter().flatten().map(|slot| slot.y + slot.height / 2);
    drawing.height = bottoms.max().unwrap_or(0) + MARGIN;
    drawing.width = sides.last().map_or(0, |(_, right)| *right) + MARGIN;
    drawing
}

fn y_in(column: &[Slot], step: usize) -> i32 {
    column.iter().find(|slot| slot.step == step).map_or(0, |slot| slot.y)
}

/// Moves slots apart, each as little as can be: those that would overlap form a block, which is
/// centred on where its members want to be.
fn spread(mut slots: Vec<Slot>) -> Vec<Slot> {
    slots.sort_by_key(|slot| slot.y);
    // Each with its size, and the sum of the shifts that its members want.
    let (mut blocks, mut packed) = (Vec::<(i32, i32)>::new(), 0);
    for slot in &mut slots {
        let middle = packed + slot.height / 2;
        let (mut size, mut sum) = (1, slot.y - middle);
        while let Some(above) = blocks.pop_if(|above| above.1 / above.0 > sum / size) {
            (size, sum) = (size + above.0, sum + above.1);
        }
        blocks.push((size, sum));
        (slot.y, packed) = (middle, packed + slot.height + ROW_GAP);
    }
    let shifts = blocks.into_iter().flat_map(|(size, sum)| (0..size).map(move |_| sum / size));
    slots.iter_mut().zip(shifts).for_each(|(slot, shift)| slot.y += shift);
    slots
}

/// An estimate. The browser wraps and cuts the text to fit.
fn width_for(step: &Node) -> i32 {
    let width = |text: &str| text.chars().map(|c| if c < '\u{1100}' { 7 } else { 13 }).sum::<i32>();
    (width(&step.name) + 54).max(width(&price(step)) + 92)
}
