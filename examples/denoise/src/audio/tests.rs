//! Files in the forms that recorders and converters leave them in.

use super::*;

const PCM: u16 = 1;
const FLOAT: u16 = 3;
/// An odd number, and more than one packet.
const LEN: usize = 2400 - 1;
const FLAC: &[u8] = include_bytes!("../../tests/fixtures/tone.flac");
const MP3: &[u8] = include_bytes!("../../tests/fixtures/tone.mp3");
const MP3_OF_NO_LENGTH: &[u8] = include_bytes!("../../tests/fixtures/tone-then-silence.mp3");

fn tone(len: usize) -> impl Iterator<Item = i32> {
    (0..len).map(|at| (16384.0 * (0.7 * at as f64).sin()).round() as i32)
}

fn floats(len: usize) -> Vec<f32> {
    tone(len).map(|sample| sample as f32 / 32768.0).collect()
}

/// The tone in samples of `width` bytes, moved up by `shift` bits.
fn integers(width: usize, shift: u32) -> Vec<u8> {
    tone(LEN).flat_map(|sample| (sample << shift).to_le_bytes().into_iter().take(width)).collect()
}

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

fn format(tag: u16, channels: u16, width: u16, bits: u16) -> Vec<u8> {
    let frame = channels * width;
    let [per_second_low, per_second_high] =
        [0, 16].map(|by| ((8000 * u32::from(frame)) >> by) as u16);
    [tag, channels, 8000, 0, per_second_low, per_second_high, frame, bits]
        .map(u16::to_le_bytes)
        .concat()
}

fn extensible(channels: u16, width: u16, valid_bits: u8) -> Vec<u8> {
    let guid = b"\x01\0\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71";
    [&format(0xFFFE, channels, width, 8 * width), &[22, 0, valid_bits, 0, 0, 0, 0, 0][..], guid]
        .concat()
}

fn riff(chunks: &[&[u8]]) -> Vec<u8> {
    chunk(b"RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

fn wav(format: &[u8], samples: &[u8]) -> Vec<u8> {
    riff(&[&chunk(b"fmt ", format), &chunk(b"data", samples)])
}

fn plain() -> Vec<u8> {
    wav(&format(PCM, 1, 2, 16), &integers(2, 0))
}

fn with_lengths(mut file: Vec<u8>, whole: u32, data: u32) -> Vec<u8> {
    file[4..8].copy_from_slice(&whole.to_le_bytes());
    file[40..44].copy_from_slice(&data.to_le_bytes());
    file
}

/// The FLAC file as it is written to a pipe.
fn flac_of_no_length() -> Vec<u8> {
    [&FLAC[..22], &[0; 20], &FLAC[42..]].concat()
}

fn with_id3v1(file: &[u8]) -> Vec<u8> {
    [file, b"TAG", &[b' '; 125]].concat()
}

fn read(bytes: &[u8]) -> Result<Recording> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    Recording::read(file.path())
}

fn assert_refused<const N: usize>(words: &str, files: [(&str, Vec<u8>); N]) {
    let faults = files.iter().filter_map(|(name, bytes)| match read(bytes) {
        Ok(recording) => Some(format!("{name}: {} samples", recording.len())),
        Err(error) => Some(format!("{name}: {error:#}")).filter(|text| !text.contains(words)),
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

/// Each file must hold exactly the tone, to be written in `bits` bits.
fn assert_tone<const N: usize>(bits: u16, files: [(&str, Vec<u8>); N]) {
    let faults = files.iter().filter_map(|(name, bytes)| match read(bytes) {
        Err(error) => Some(format!("{name}: {error:#}")),
        Ok(Recording { channels, .. }) if channels != [floats(LEN)] => {
            Some(format!("{name}: other samples, {} of them", channels[0].len()))
        }
        Ok(Recording { spec, .. }) => ((spec.sample_rate, spec.bits_per_sample) != (8000, bits))
            .then(|| format!("{name}: {spec:?}")),
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn narrow_samples_in_wide_containers() {
    assert_tone(
        24,
        [
            ("packed", wav(&extensible(1, 3, 24), &integers(3, 8))),
            ("20 in 24", wav(&extensible(1, 3, 20), &integers(3, 8))),
            ("24 in 32", wav(&extensible(1, 4, 24), &integers(4, 16))),
        ],
    );
}

#[test]
fn a_header_that_does_not_place_its_24_bits_is_refused() {
    let file = |shift| wav(&format(PCM, 1, 4, 24), &integers(4, shift));
    // A quiet file that fills the high bytes is, bit for bit, a loud one that fills the low ones.
    assert_refused("`ffmpeg -c:a pcm_s32le", [("high", file(16)), ("either", file(8))]);
}

#[test]
fn eight_bits_have_their_zero_at_128() {
    let recording = read(&wav(&format(PCM, 1, 1, 8), &[128, 0, 192])).unwrap();
    assert_eq!(recording.channels, [[0.0, -1.0, 0.5]]);
}

#[test]
fn telephone_encodings_under_a_format_chunk_of_any_length() {
    let a_law = (6, [0xD5, 0xAA, 0x2A], [8, 32256, -32256]);
    let mu_law = (7, [0xFF, 0x80, 0x00], [0, 32124, -32124]);
    for (tag, bytes, samples) in [a_law, mu_law] {
        for more in [&[][..], &[0, 0], &[2, 0, 0, 0]] {
            let recording = read(&wav(&[&format(tag, 1, 1, 8), more].concat(), &bytes)).unwrap();
            assert_eq!(recording.channels, [samples.map(|sample: i32| sample as f32 / 32768.0)]);
            assert_eq!(recording.spec.bits_per_sample, 16);
        }
    }
}

#[test]
fn adpcm_is_read_in_blocks() {
    // A first sample, then eight steps of zero.
    let (format, block) = ([format(17, 1, 8, 4), vec![2, 0, 9, 0]], [0, 0x40, 0, 0, 0, 0, 0, 0]);
    assert_eq!(read(&wav(&format.concat(), &block.repeat(2))).unwrap().channels, [[0.5; 18]]);
}

#[test]
fn a_chunk_may_be_padded_with_a_space() {
    let notes = b"iXML\x03\0\0\0abc ";
    let file = riff(&[
        notes,
        &chunk(b"fmt ", &format(PCM, 1, 2, 16)),
        notes,
        &chunk(b"data", &integers(2, 0)),
    ]);
    assert_tone(16, [("space", file)]);
}

#[test]
fn doubles_and_long_format_chunks() {
    let long = |tag| [format(tag, 1, 4, 32), vec![0; 2]].concat();
    let singles: Vec<_> = floats(LEN).into_iter().flat_map(f32::to_le_bytes).collect();
    let doubles: Vec<_> =
        floats(LEN).into_iter().map(f64::from).flat_map(f64::to_le_bytes).collect();
    assert_tone(
        32,
        [
            ("f64", wav(&format(FLOAT, 1, 8, 64), &doubles)),
            ("18 bytes, floats", wav(&long(FLOAT), &singles)),
            ("18 bytes, integers", wav(&long(PCM), &integers(4, 16))),
        ],
    );
}

#[test]
fn other_chunks_are_passed_over() {
    let (format, data) = (chunk(b"fmt ", &format(PCM, 1, 2, 16)), chunk(b"data", &integers(2, 0)));
    let (list, bext) = (chunk(b"LIST", b"INFOINAM\x03\0\0\0ab\0"), chunk(b"bext", &[7; 603]));
    let sizes = [0, 2 * LEN as u64, LEN as u64].map(u64::to_le_bytes).concat();
    let mut rf64 =
        riff(&[&chunk(b"ds64", &sizes), &format, b"data\xFF\xFF\xFF\xFF", &data[8..], &list]);
    rf64[..8].copy_from_slice(b"RF64\xFF\xFF\xFF\xFF");
    assert_tone(
        16,
        [
            ("odd LIST", riff(&[&format, &list, &data])),
            ("odd bext", riff(&[&bext, &format, &data])),
            ("after the samples", riff(&[&format, &data, &list])),
            ("RF64", rf64),
        ],
    );
    let empty = riff(&[&format, &chunk(b"data", &[]), &list, &bext]);
    assert_eq!(read(&empty).unwrap().len(), 0);
}

#[test]
fn piped_files_are_read_to_their_end() {
    assert_tone(
        16,
        [
            ("ffmpeg", with_lengths(plain(), u32::MAX, u32::MAX)),
            ("SoX", with_lengths(plain(), 0x7FFF_F024, 0x7FFF_F000)),
            ("arecord", with_lengths(plain(), 0x8000_0024, 0x8000_0000)),
        ],
    );
}

#[test]
fn samples_beyond_the_stated_length_are_refused() {
    assert_refused(
        "`ffmpeg -ignore_length 1 -i IN OUT.wav`",
        [
            ("never closed", with_lengths(plain(), 36, 0)),
            ("no lengths", with_lengths(plain(), 0, 0)),
            ("only the whole length", with_lengths(plain(), plain().len() as u32 - 8, 0)),
            ("stale lengths", with_lengths(plain(), 1036, 1000)),
            ("joined", plain().repeat(2)),
        ],
    );
}

#[test]
fn channels_are_kept_apart_however_many() {
    for count in [2, 6, 32] {
        let samples = &integers(2, 0)[..2 * (LEN - LEN % usize::from(count))];
        let file = wav(&extensible(count, 2, 16), samples);
        let (channels, count) = (read(&file).unwrap().channels, usize::from(count));
        let whole = &floats(LEN - LEN % count);
        let channel = |at| whole.iter().copied().skip(at).step_by(count).collect::<Vec<_>>();
        assert_eq!(channels, (0..count).map(channel).collect::<Vec<_>>());
    }
}

#[test]
fn flac_and_mp3() {
    assert_eq!(read(FLAC).unwrap().channels, [floats(2400)]);
    let lossy = &read(MP3).unwrap().channels[0];
    let error: Vec<_> = lossy.iter().zip(floats(2400)).map(|(a, b)| a - b).collect();
    assert!(lossy.len() == 2400 && rms(&error) < 0.04, "{}, {}", lossy.len(), rms(&error));
    let unmeasured = read(MP3_OF_NO_LENGTH).unwrap();
    assert!(unmeasured.len() >= 4 * 2400 + 24_000, "{}", unmeasured.len());
}

#[test]
fn tags_and_pipes_change_no_sample() {
    let ape = [&b"APETAGEX\xD0\x07\0\0\x20"[..], &[0; 19]].concat();
    for (file, same) in [(FLAC, &flac_of_no_length()[..]), (FLAC, FLAC), (MP3, MP3)] {
        let id3v2 = [&b"ID3\x03\0\0\0\0\x01\0"[..], &[0; 128], same].concat();
        for same in [same, &with_id3v1(same), &id3v2, &with_id3v1(&[same, &ape].concat())] {
            assert!(read(same).unwrap().channels == read(file).unwrap().channels);
        }
    }
}

#[test]
fn flac_that_libsndfile_wrote_to_a_pipe() {
    // It ends in the checksum, the length and the frame sizes that belong in the header.
    let file = [&flac_of_no_length(), &FLAC[26..42], &FLAC[21..26], &FLAC[12..18]].concat();
    assert!(read(&file).unwrap().channels == [floats(2400)]);
}

#[test]
fn compressed_files_never_come_out_shorter() {
    for file in [FLAC, &flac_of_no_length(), MP3, MP3_OF_NO_LENGTH] {
        let (middle, end) = (file.len() / 2, file.len());
        let zeroed = |from: usize, to| [&file[..from], &vec![0; to - from], &file[to..]].concat();
        assert_refused(
            "cut short, damaged or joined",
            [
                ("cut in the middle", file[..middle].into()),
                ("cut near the end", file[..end - 3].into()),
                ("cut, then tagged", with_id3v1(&file[..end - 3])),
                ("bytes lost", [&file[..middle], &file[middle + 101..]].concat()),
                ("zeros in the middle", zeroed(middle - 300, middle + 300)),
                ("zeros at the end", zeroed(middle, end)),
                ("joined", file.repeat(2)),
            ],
        );
    }
}

#[test]
fn no_damaged_byte_shortens_a_flac_file_of_no_length() {
    let file = flac_of_no_length();
    for at in 0..file.len() {
        let damaged = [&file[..at], &[!file[at]], &file[at + 1..]].concat();
        assert!(read(&damaged).ok().is_none_or(|recording| recording.len() == 2400), "byte {at}");
    }
}

#[test]
fn refusals_name_the_cause() {
    let piped = with_lengths(plain(), u32::MAX, u32::MAX);
    assert_refused(
        "cut short, damaged or joined",
        [
            ("header", plain()[..30].into()),
            ("samples", plain()[..1000].into()),
            ("within a piped sample", piped[..1001].into()),
            ("no channels", wav(&format(PCM, 0, 2, 16), &[0; 8])),
            ("joined, with no tag between", [MP3, &MP3[MP3.len() - 288..]].concat()),
        ],
    );
    assert_refused(
        "convert it with `ffmpeg -i IN OUT.wav`",
        [
            ("16 bits in 4 bytes", wav(&format(PCM, 1, 4, 16), &[0; 8])),
            ("GSM", wav(&format(0x31, 1, 65, 0), &[0; 65])),
            ("AIFF", [b"FORM\0\0\0\0AIFF", &[0xFF, 0xFB].repeat(999)[..]].concat()),
        ],
    );
    assert_refused("`sox IN OUT.wav`", [("big-endian", [b"RIFX", &plain()[4..]].concat())]);
    assert_refused("NaN", [("NaN", wav(&format(FLOAT, 1, 4, 32), &f32::NAN.to_le_bytes()))]);
}

#[test]
fn no_damage_to_a_header_panics() {
    for sound in [&wav(&extensible(2, 4, 24), &[1; 16]), &plain()[..], FLAC] {
        for (at, byte) in (0..68).flat_map(|at| [(at, 0), (at, 0xFF)]) {
            let _ = read(&[&sound[..at], &[byte], &sound[at + 1..]].concat());
        }
    }
}
