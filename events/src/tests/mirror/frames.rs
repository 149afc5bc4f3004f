//! Frames come back from their bytes, and no damage passes for another frame.

use std::io::Cursor;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use tollgate_cases::cases;
use uuid::Uuid;

use crate::Position;
use crate::log::Batch;
use crate::log::mirror::frame::{Frame, Item, Part, Reader};
use crate::log::stamp::Stamp;

fn frame(number: u64, part: Part, writes: Batch) -> Frame {
    let (log, position) = (Uuid::from_u128(0xabc), Position(7));
    Frame { stamp: Stamp { log, number, position, is_mirrored: true }, part, writes }
}

fn frames() -> impl Strategy<Value = Vec<Frame>> {
    let bytes = |most| vec(any::<u8>(), 0..most);
    let writes = btree_map(bytes(20), proptest::option::of(bytes(300)), 0..5);
    let (page, end) = (any::<u64>().prop_map(Part::Page), any::<u64>().prop_map(Part::End));
    let one = (any::<u64>(), prop_oneof![Just(Part::Commit), page, end], writes);
    vec(one.prop_map(|(number, part, writes)| frame(number, part, writes)), 1..6)
}

/// The file, and where each frame starts and ends in it.
fn file(frames: &[Frame]) -> (Vec<u8>, Vec<std::ops::Range<usize>>) {
    let (mut bytes, mut places) = (Vec::new(), Vec::new());
    for frame in frames {
        let start = bytes.len();
        bytes.extend(frame.encode(start as u64).unwrap());
        places.push(start..bytes.len());
    }
    (bytes, places)
}

fn read(bytes: &[u8]) -> Vec<Item> {
    Reader::new(Cursor::new(bytes), bytes.len() as u64).collect()
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn a_cut_file_gives_its_whole_frames_and_is_torn_but_not_damaged(frames in frames(), cut: Index) {
        let (bytes, places) = file(&frames);
        for end in [cut.index(bytes.len()), bytes.len()] {
            let whole = places.iter().take_while(|place| place.end <= end).count();
            let sound = frames[..whole].iter().cloned().map(Item::Sound);
            let torn = places.get(whole).filter(|next| next.start < end).map(|_| Item::Torn);
            prop_assert_eq!(read(&bytes[..end]), Vec::from_iter(sound.chain(torn)));
        }
    }

    #[test]
    fn one_flipped_bit_is_noticed_and_corrected(frames in frames(), bit: Index) {
        let (mut bytes, places) = file(&frames);
        let bit = bit.index(bytes.len() * 8);
        bytes[bit / 8] ^= 1 << (bit % 8);
        let item = |(frame, place): (Frame, std::ops::Range<usize>)| {
            if place.contains(&(bit / 8)) { Item::Corrected(frame) } else { Item::Sound(frame) }
        };
        prop_assert_eq!(read(&bytes), Vec::from_iter(frames.into_iter().zip(places).map(item)));
    }

    #[test]
    fn overwritten_bytes_cost_only_the_frames_that_they_touch(
        frames in frames(),
        start: Index,
        noise in vec(prop_oneof![Just(0), any::<u8>()], 1..400),
    ) {
        let (sound, places) = file(&frames);
        let mut bytes = sound.clone();
        bytes.iter_mut().skip(start.index(sound.len())).zip(noise).for_each(|(old, new)| *old = new);
        let items = read(&bytes);
        prop_assert_eq!(items.iter().any(Item::is_damage), bytes != sound);
        let found = Vec::from_iter(items.into_iter().filter_map(Item::frame));
        prop_assert!(found.iter().all(|frame| frames.contains(frame)));
        for (frame, place) in frames.iter().zip(places) {
            prop_assert!(bytes[place.clone()] != sound[place] || found.contains(frame));
        }
    }

    #[test]
    fn noise_holds_no_frame(noise in vec(any::<u8>(), 0..2_000)) {
        prop_assert_eq!(read(&noise).into_iter().find_map(Item::frame), None);
    }
}

#[test]
fn a_frame_inside_a_damaged_one_is_not_taken_for_a_frame() {
    let inner = frame(9, Part::Commit, Batch::new()).encode(0).unwrap();
    let (outer, next) = ([(vec![1], Some(inner))].into(), frame(2, Part::Commit, Batch::new()));
    let (mut bytes, _) = file(&[frame(1, Part::Commit, outer), next.clone()]);
    bytes[..24].fill(0);
    assert_eq!(read(&bytes), [Item::Damaged, Item::Sound(next)]);
}

#[test]
fn a_frame_is_written_as_the_golden_bytes() {
    let writes = [(b"gone".to_vec(), None), (b"key".to_vec(), Some(b"value".to_vec()))];
    let bytes = frame(3, Part::Page(2), writes.into()).encode(100).unwrap();
    let golden = concat!(
        "ff54470135000000fee009be8303056d69e07a39e49abdab",
        "00000000000000000000000000000abc0000000000000003000000000000000701",
        "01020204676f6e6500036b6579010576616c7565",
    );
    assert_eq!(hex::encode(bytes), golden, "The mirror's stored format broke.");
}
