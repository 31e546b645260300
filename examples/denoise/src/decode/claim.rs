//! What a file says that it holds. This can refuse a file, but has no say in how one is decoded.

use std::num::NonZero;

use anyhow::{Context, Result, bail, ensure};
use crc::{CRC_16_UMTS, Crc};
use hound::SampleFormat;

pub const UNKNOWN: &str = "its encoding is not supported; convert it with `ffmpeg -i IN OUT.wav`";
pub const DAMAGED: &str = "it is cut short, damaged or joined from several files; \
    save what is left with `ffmpeg -i IN OUT.wav`";

pub struct Claim {
    /// With `bits`, the WAV encoding nearest to the file's own.
    pub format: SampleFormat,
    pub bits: u16,
    /// The samples in a channel. `None` if there are some, and the decoder may count them.
    pub len: Option<u64>,
}

impl Claim {
    /// `file` has no tags.
    pub fn of(file: &[u8]) -> Result<Self> {
        match file {
            [b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..] => wav(file),
            [b'f', b'L', b'a', b'C', rest @ ..] => flac(rest).context(DAMAGED),
            // ffmpeg would take its big-endian samples for little-endian ones.
            [b'R', b'I', b'F', b'X', ..] => {
                bail!("it is big-endian; convert it with `sox IN OUT.wav`")
            }
            _ if mp3_frame(file).is_some() => mp3(file).context(DAMAGED),
            _ => bail!(UNKNOWN),
        }
    }
}

/// The file less the ID3v2 tags before it, and the APE and ID3v1 tags after it.
pub fn without_tags(mut file: &[u8]) -> &[u8] {
    while let [b'I', b'D', b'3', _, _, flags, a, b, c, d, rest @ ..] = file {
        let len = [a, b, c, d].iter().fold(0, |len, &&byte| len << 7 | usize::from(byte));
        let footer = if flags & 0x10 == 0 { 0 } else { 10 };
        file = rest.get(len + footer..).unwrap_or_default();
        file = &file[file.iter().take_while(|&&byte| byte == 0).count()..];
    }
    if let Some((rest, [b'T', b'A', b'G', ..])) = file.split_last_chunk::<128>() {
        file = rest;
    }
    if let Some(footer) = file.last_chunk::<32>().filter(|tag| tag.starts_with(b"APETAGEX")) {
        let header = if footer[23] & 0x80 == 0 { 0 } else { 32 };
        file = &file[..file.len().saturating_sub(little(&footer[12..16]) as usize + header)];
    }
    file
}

fn little(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn big(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The name and the length of each chunk, and the file from its body on.
fn chunks<'a>(bytes: &'a [u8]) -> impl Iterator<Item = (&'a [u8], usize, &'a [u8])> {
    let at = |bytes: &'a [u8]| {
        let (header, rest) = bytes.split_first_chunk::<8>()?;
        Some((&header[..4], little(&header[4..]) as usize, rest))
    };
    std::iter::successors(at(bytes), move |&(_, len, rest)| at(rest.get(len..)?.get(len % 2..)?))
}

fn wav(file: &[u8]) -> Result<Claim> {
    let find = |name: &[u8]| chunks(file.get(12..)?).find(|chunk| chunk.0 == name);
    let field = |name, at, len| find(name)?.2.get(at..at + len).map(little);
    let format = |at| field(b"fmt ", at, 2).context(DAMAGED);
    let (channels, block, bits) = (format(2)?, format(12)?, format(14)?);
    ensure!(
        (bits, block) != (24, 4 * channels),
        "its header does not say where 24 bits lie in 32; convert it with \
         `ffmpeg -c:a pcm_s32le -i IN -c:a pcm_s24le OUT.wav`, and if it is ALSA's S24_LE, add \
         `-af volume=256` after IN"
    );
    // An extensible header names its encoding further on, and may leave low bits unused.
    let (encoding, used_bits) = match format(0)? {
        0xFFFE => (format(24)?, format(18)?),
        encoding => (encoding, bits),
    };
    let is_packed = block == channels * bits.div_ceil(8);
    let (format, bits, per_block) = match encoding {
        // Integers and floats; A-law and µ-law; two kinds of ADPCM.
        1 if is_packed && bits <= 32 => {
            (SampleFormat::Int, if (1..bits).contains(&used_bits) { used_bits } else { bits }, 1)
        }
        3 if is_packed => (SampleFormat::Float, 32, 1),
        6 | 7 if is_packed => (SampleFormat::Int, 16, 1),
        2 | 17 => (SampleFormat::Int, 16, format(18)?),
        _ => bail!(UNKNOWN),
    };

    let (_, len, rest) = find(b"data").context(DAMAGED)?;
    // RF64 keeps the length in a chunk of its own.
    let len = match field(b"ds64", 8, 8).map_or(len, |len| len as usize) {
        // A writer to a pipe cannot go back, and claims about 2 or 4 GB.
        0x7FFF_0000..=0x8000_0000 | 0xFFFF_0000..=0xFFFF_FFFF => rest.len(),
        len => len,
    };
    let after = rest.get(len..).context(DAMAGED)?.get(len % 2..).unwrap_or_default();
    let is_note = |(name, len, rest): (&[u8], usize, &[u8])| {
        name != b"RIFF" && name.iter().all(|byte| (b' '..=b'~').contains(byte)) && len <= rest.len()
    };
    ensure!(
        after.is_empty() || chunks(after).next().is_some_and(is_note),
        "it is longer than its header says, as if it was never closed or files were joined; \
         convert it with `ffmpeg -ignore_length 1 -i IN OUT.wav`"
    );
    let blocks = (len as u64).checked_div(block).context(DAMAGED)?;
    // Only a byte of padding may follow the last whole block.
    ensure!(len as u64 <= (blocks * block).next_multiple_of(2), DAMAGED);
    Ok(Claim { format, bits: bits as u16, len: Some(blocks * per_block) })
}

fn flac(mut rest: &[u8]) -> Option<Claim> {
    let length = |field: &[u8]| big(field) & ((1 << 36) - 1);
    let bits = (big(rest.get(16..18)?) >> 4 & 31) as u16 + 1;
    let stated = length(rest.get(17..22)?);
    let mut is_last = false;
    while !is_last {
        is_last = rest.first()? & 0x80 != 0;
        rest = rest.get(4 + big(rest.get(1..4)?) as usize..)?;
    }
    // A file from a pipe states no length. But each frame ends in its checksum, so that of whole
    // frames is zero. libsndfile instead appends the 27 bytes that it could not write back.
    let len = match stated {
        0 if rest.is_empty() => Some(0),
        0 if Crc::<u16>::new(&CRC_16_UMTS).checksum(rest) == 0 => None,
        0 => Some(NonZero::new(length(&rest.last_chunk::<27>()?[16..21]))?.get()),
        _ => Some(stated),
    };
    Some(Claim { format: SampleFormat::Int, bits, len })
}

/// The bytes and the samples of the frame at the start, and its rate and whether it is mono.
fn mp3_frame(bytes: &[u8]) -> Option<(usize, u64, (usize, bool))> {
    const KBPS: [[usize; 14]; 2] = [
        [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
        [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
    ];
    let &[0xFF, version, rates, mode, ..] = bytes else { return None };
    let (kbps, samples, slower) = match version & !1 {
        0xFA => (KBPS[0], 1152, 1),
        0xF2 => (KBPS[1], 576, 2),
        0xE2 => (KBPS[1], 576, 4),
        _ => return None,
    };
    let kbps = kbps.get(usize::from(rates >> 4).checked_sub(1)?)?;
    let rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / slower;
    let len = samples * kbps * 125 / rate + usize::from(rates >> 1 & 1);
    Some((len, samples as u64, (rate, mode >> 6 == 3)))
}

/// The frames must be of one kind, and fill the file.
fn mp3(file: &[u8]) -> Option<Claim> {
    let (first, per_frame, kind) = mp3_frame(file)?;
    let (mut rest, mut frames) = (file, 0);
    while !rest.is_empty() {
        let (len, ..) = mp3_frame(rest).filter(|frame| frame.2 == kind)?;
        (rest, frames) = (rest.get(len..)?, frames + 1);
    }
    // The first frame may count the others. The decoder then stops there, and trims both ends.
    let counted = file[..first].windows(12).take(39).find_map(|tag| {
        (matches!(&tag[..4], b"Xing" | b"Info") && tag[7] & 1 == 1).then(|| big(&tag[8..]))
    });
    let len = counted.is_none().then_some(frames * per_frame);
    let claim = Claim { format: SampleFormat::Int, bits: 16, len };
    counted.is_none_or(|count| frames <= count + 1).then_some(claim)
}
