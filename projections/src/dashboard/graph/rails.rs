//! A step to a row, as a history of commits is drawn. A step keeps its rail down to its last child.

use super::{Drawing, Edge, Place, is_reached};
use crate::history::Node;

/// As `.rails li` has it in the style sheet.
const ROW: i32 = 44;
const DOT: i32 = 16;
/// Rails move closer together, to leave the rest of a phone's width to the names.
const MAX_WIDTH: i32 = 120;

pub(super) fn draw(steps: &[Node], parents: &[Vec<usize>]) -> Drawing {
    // For each rail, the row down to which it is in use.
    let (mut ends, mut rails) = (Vec::<usize>::new(), Vec::<usize>::new());
    for row in 0..steps.len() {
        let inherited = parents[row].iter().map(|parent| rails[*parent]);
        let free = inherited.filter(|rail| ends[*rail] == row).min();
        let rail = free.or_else(|| ends.iter().position(|end| *end < row)).unwrap_or(ends.len());
        ends.resize(ends.len().max(rail + 1), 0);
        ends[rail] = parents.iter().rposition(|parents| parents.contains(&row)).unwrap_or(row);
        rails.push(rail);
    }
    let gaps = ends.len().saturating_sub(1) as i32;
    let gap = ((MAX_WIDTH - DOT) / gaps.max(1)).clamp(2, DOT);
    let middle = |row: usize| (rails[row] as i32 * gap + DOT / 2, row as i32 * ROW + ROW / 2);
    let (width, height) = (gaps * gap + DOT, steps.len() as i32 * ROW);
    let mut drawing = Drawing { width, height, ..Drawing::default() };
    for (row, parents) in parents.iter().enumerate() {
        let (x, y) = middle(row);
        drawing.places.push(Place { x: x - DOT / 2, y: y - DOT / 2, width: DOT, height: DOT });
        for &parent in parents {
            let ((from_x, from_y), bend) = (middle(parent), y - ROW / 2);
            let path = format!("M{from_x} {from_y}V{bend}Q{from_x} {y} {x} {y}");
            let is_taken = is_reached(&steps[parent]) && is_reached(&steps[row]);
            drawing.edges.push(Edge { path, is_taken });
        }
    }
    drawing
}
