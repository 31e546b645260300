//! Files in the forms that recorders and converters leave them in.

use super::*;

const PCM: u16 = 1;
const FLOAT: u16 = 3;
/// An odd number, and more than one packet.
const LEN: usize = 2400 - 1;
const FLAC: &[u8] = include_bytes!("../../tests/fixtures/tone.flac");
const MP3: &[u8] = include_bytes!("../../tests/fixtures/tone.mp3");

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

fn read(bytes: &[u8]) -> Result<Recording> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    Recording::read(file.path())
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
            ("24 in 32, short header", wav(&format(PCM, 1, 4, 24), &integers(4, 16))),
            ("ALSA's S24_LE", wav(&format(PCM, 1, 4, 24), &integers(4, 8))),
        ],
    );
}

#[test]
fn quiet_samples_in_wide_containers_stay_quiet() {
    let samples = [0xA3D7, -0xA3D7, 0x1234];
    let bytes: Vec<_> =
        samples.iter().flat_map(|sample: &i32| (sample << 8).to_le_bytes()).collect();
    let recording = read(&wav(&format(PCM, 1, 4, 24), &bytes)).unwrap();
    assert_eq!(recording.channels, [samples.map(|sample| sample as f32 / (1 << 23) as f32)]);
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
            ("no padding", riff(&[&bext[..bext.len() - 1], &format, &data])),
            ("after the samples", riff(&[&format, &data, &list])),
            ("RF64", rf64),
        ],
    );
    let empty = riff(&[&format, &chunk(b"data", &[]), &list, &bext]);
    assert_eq!(read(&empty).unwrap().len(), 0);
}

#[test]
fn piped_and_unclosed_files_are_read_to_their_end() {
    assert_tone(
        16,
        [
            ("ffmpeg", with_lengths(plain(), u32::MAX, u32::MAX)),
            ("SoX", with_lengths(plain(), 0x7FFF_F024, 0x7FFF_F000)),
            ("arecord", with_lengths(plain(), 0x8000_0024, 0x8000_0000)),
            ("unclosed", with_lengths(plain(), 36, 0)),
            ("unclosed, no lengths", with_lengths(plain(), 0, 0)),
            ("unclosed, within a sample", with_lengths([plain(), vec![1]].concat(), 36, 0)),
            ("only the data length", with_lengths(plain(), plain().len() as u32 - 8, 0)),
        ],
    );
}

#[test]
fn channels_are_whole_frames_however_many() {
    for count in [2, 32] {
        let file = wav(&extensible(count, 2, 16), &integers(2, 0));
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
    let unmeasured = read(include_bytes!("../../tests/fixtures/tone-then-silence.mp3")).unwrap();
    assert!(unmeasured.len() >= 4 * 2400 + 24_000, "{}", unmeasured.len());
}

#[test]
fn damaged_files_name_the_cause() {
    for (bytes, words) in [
        (&plain()[..30], "header is cut short"),
        (&plain()[..1000], "samples are cut short"),
        (&FLAC[..FLAC.len() - 100], "samples are cut short"),
        (&MP3[..MP3.len() - 600], "samples are cut short"),
        (&MP3.repeat(2), "joined"),
        (&wav(&format(PCM, 0, 2, 16), &[0; 8]), "no channels"),
        (&wav(&format(PCM, 1, 4, 16), &[0; 8]), "16 bits in 4 bytes"),
        (&wav(&format(FLOAT, 1, 4, 32), &f32::NAN.to_le_bytes()), "NaN"),
        (&[b"FORM\0\0\0\0AIFF", &[0xFF, 0xFB].repeat(999)[..]].concat(), "none of these formats"),
    ] {
        let message = format!("{:#}", read(bytes).err().expect(words));
        assert!(message.contains(words), "{words}: {message}");
    }
}

#[test]
fn no_damage_to_a_header_panics() {
    for sound in [&wav(&extensible(2, 4, 24), &[1; 16]), &plain()[..], FLAC] {
        for (at, byte) in (0..68).flat_map(|at| [(at, 0), (at, 0xFF)]) {
            let _ = read(&[&sound[..at], &[byte], &sound[at + 1..]].concat());
        }
    }
}
