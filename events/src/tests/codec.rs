//! Damaged and unfamiliar bytes are refused, and the error says which they were.

use super::folder::{A, append};
use crate::record::{checksum, to_bytes};
use crate::run::RunEvent;
use crate::spec::SpecEvent;
use crate::{CodecError, FORMAT, Family, Record, StoredEvent, export};

const HEADER_BYTES: usize = 6;

fn encoded() -> Vec<u8> {
    append(A, 1).in_every_index("name").record.encode()
}

/// Gives a body a valid header, so that only the decoder stands in its way.
pub(super) fn sealed(body: &[u8]) -> Vec<u8> {
    [&FORMAT.to_be_bytes()[..], &checksum(FORMAT, body), body].concat()
}

fn stored(name: &str, version: u16, payload: &[u8]) -> StoredEvent {
    StoredEvent { name: name.into(), version, payload: payload.into() }
}

fn is_malformed<T>(result: Result<T, CodecError>) -> bool {
    matches!(result, Err(CodecError::Malformed(_)))
}

#[test]
fn any_flipped_bit_after_the_format_fails_the_checksum() {
    for bit in 16..encoded().len() * 8 {
        let mut bytes = encoded();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(Record::decode(&bytes), Err(CodecError::Checksum), "bit {bit}");
    }
}

#[test]
fn a_record_cut_short_anywhere_is_refused() {
    let bytes = encoded();
    for length in 0..HEADER_BYTES {
        assert!(is_malformed(Record::decode(&bytes[..length])), "{length} bytes");
    }
    for length in HEADER_BYTES..bytes.len() {
        assert_eq!(Record::decode(&bytes[..length]), Err(CodecError::Checksum), "{length} bytes");
        assert!(is_malformed(Record::decode(&sealed(&bytes[HEADER_BYTES..length]))));
    }
}

#[test]
fn trailing_bytes_are_refused_in_a_record_and_in_an_event() {
    let left_over = CodecError::Malformed("bytes are left over".into());
    let body = [&encoded()[HEADER_BYTES..], &[0]].concat();
    assert_eq!(Record::decode(&sealed(&body)), Err(left_over.clone()));
    assert_eq!(SpecEvent::decode(&stored("spec.restarted", 1, &[0])), Err(left_over));
}

#[test]
fn a_corrupt_length_is_an_error_and_not_an_allocation() {
    for length in [1 << 30, 1 << 46, u64::MAX].map(|length: u64| to_bytes(&length)) {
        assert!(is_malformed(Record::decode(&sealed(&[to_bytes(&A), length.clone()].concat()))));
        // As the length of a text, of a list and of a map.
        for name in ["spec.revision_asked", "spec.shortlisted", "spec.drafted"] {
            assert!(is_malformed(SpecEvent::decode(&stored(name, 1, &length))), "{name}");
        }
    }
}

#[test]
fn a_variant_past_the_end_of_its_enum_is_refused() {
    assert!(is_malformed(RunEvent::decode(&stored("run.progressed", 1, &[0, 0, 99]))));
}

#[test]
fn a_newer_format_is_refused_by_number_whatever_follows_it() {
    let bytes = [&(FORMAT + 1).to_be_bytes()[..], b"laid out another way"].concat();
    assert_eq!(Record::decode(&bytes), Err(CodecError::NewerFormat(FORMAT + 1)));
}

#[test]
fn an_unknown_event_or_version_is_refused_by_name() {
    for (name, version) in [("run.paused", 1), ("run.started", 99)] {
        let error = RunEvent::decode(&stored(name, version, &[])).unwrap_err();
        assert_eq!(error, CodecError::UnknownEvent { name: name.into(), version });
        assert!(error.to_string().contains(&format!("{name} version {version}")));
    }
}

#[test]
fn an_event_of_another_family_is_left_to_that_family() {
    assert_eq!(RunEvent::decode(&SpecEvent::Restarted {}.encode()), Ok(None));
}

#[test]
fn the_export_refuses_an_event_of_no_known_family() {
    let event = stored("weather.changed", 1, &[]);
    assert_eq!(export::event(&event), Err(event.unknown()));
}
