//! Shortens one section that is too long to keep whole.

use super::likeness::Likeness;
use super::profile::Profile;

/// Stands wherever text is left out. The blank line keeps it out of a setext heading below.
const GAP: &str = "[… cut …]\n\n";

/// The best-matching paragraphs, then the earliest, in their own order and within `max_chars`.
/// `None` if there is no room for any text.
pub(super) fn abridge(text: &str, likeness: &Likeness, max_chars: usize) -> Option<String> {
    let gap_chars = GAP.chars().count();
    let mut spare = max_chars.checked_sub(gap_chars)?;
    let pieces = pieces(text, spare / 2);
    let scores: Vec<f32> =
        pieces.iter().map(|piece| likeness.of(&Profile::of_text("", piece))).collect();
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));

    let mut kept = vec![false; pieces.len()];
    for at in order {
        let opens_gap = at > 0 && !kept[at - 1];
        let cost = pieces[at].chars().count() + if opens_gap { gap_chars } else { 0 };
        match spare.checked_sub(cost) {
            Some(left) => (spare, kept[at]) = (left, true),
            None if scores[at] > 0.0 => {}
            // Text that does not match is only worth having as an unbroken start.
            None => break,
        }
    }

    let mut abridged = String::new();
    for (piece, keep) in pieces.iter().zip(&kept) {
        if *keep {
            abridged.push_str(piece);
        } else if !abridged.ends_with(GAP) {
            abridged.push_str(GAP);
        }
    }
    kept.contains(&true).then_some(abridged)
}

/// Paragraphs; the lines of one that is longer than `max_chars`; slices of a line that still is.
fn pieces(text: &str, max_chars: usize) -> Vec<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut pieces = Vec::new();
    for paragraph in lines.chunk_by(|a, b| !a.trim().is_empty() || b.trim().is_empty()) {
        if paragraph.iter().map(|line| line.chars().count()).sum::<usize>() <= max_chars {
            pieces.push(paragraph.concat());
            continue;
        }
        for line in paragraph {
            let chars: Vec<char> = line.chars().collect();
            pieces.extend(chars.chunks(max_chars.max(1)).map(String::from_iter));
        }
    }
    pieces
}
