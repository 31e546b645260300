//! Finds the samples of a WAV file. Symphonia decodes them, but cannot be left to find them: it
//! loses its place after a `LIST` of odd length, and believes lengths that were never filled in.

use anyhow::{Context, Result, ensure};

/// A file's samples under the plainest header.
pub struct PlainWav {
    /// A WAV file that calls itself mono, since Symphonia takes at most 26 channels.
    pub bytes: Vec<u8>,
    /// How many channels are interleaved in it.
    pub channels: usize,
}

struct Chunk<'a> {
    id: &'a [u8; 4],
    len: usize,
    /// From the start of its body to the end of the file.
    rest: &'a [u8],
}

impl<'a> Chunk<'a> {
    fn at(bytes: &'a [u8]) -> Option<Self> {
        let (id, rest) = bytes.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        Some(Self { id, len: u32::from_le_bytes(*len) as usize, rest })
    }

    fn has_name(&self) -> bool {
        self.id.iter().all(|byte| (b' '..=b'~').contains(byte))
    }

    fn body(&self) -> Option<&'a [u8]> {
        self.rest.get(..self.len)
    }

    /// Some writers leave out the byte that pads an odd length.
    fn next(&self) -> Option<Self> {
        let after = self.rest.get(self.len..)?;
        let padded = after.get(self.len % 2..).and_then(Self::at);
        // One byte off, a name may still be made of letters.
        let is_unpadded = |chunk: &Self| {
            matches!(chunk.id, b"fmt " | b"data") || !padded.as_ref().is_some_and(Self::has_name)
        };
        Self::at(after).filter(Self::has_name).filter(is_unpadded).or(padded)
    }
}

fn chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::successors(Chunk::at(bytes), Chunk::next)
}

/// `None` if the file is not WAV.
pub fn plain(file: &[u8]) -> Result<Option<PlainWav>> {
    let Some((b"RIFF" | b"RF64", b"WAVE")) = file.get(..4).zip(file.get(8..12)) else {
        return Ok(None);
    };
    let find = |id| chunks(&file[12..]).find(|chunk| chunk.id == id);
    let format = find(b"fmt ").and_then(|chunk| chunk.body()).filter(|body| body.len() >= 16);
    let (format, data) = format.zip(find(b"data")).context("its header is cut short or damaged")?;
    // RF64 keeps the true length in a chunk of its own.
    let long_len = find(b"ds64").and_then(|chunk| chunk.body()?.get(8..)?.first_chunk());
    let len = long_len.map_or(data.len, |len| u64::from_le_bytes(*len) as usize);
    let samples = samples(len, data.rest).context("its samples are cut short")?;

    let field = |at: usize| usize::from(u16::from_le_bytes([format[at], format[at + 1]]));
    let (channels, frame_len, bits) = (field(2), field(12), field(14));
    ensure!(channels > 0, "it has no channels");
    let samples = if bits == 24 && frame_len == 4 * channels {
        &without_padding(samples)
    } else {
        ensure!(
            bits > 0 && bits * channels == 8 * frame_len,
            "its encoding ({channels} × {bits} bits in {frame_len} bytes) is not supported; \
             convert it, for example with `sox IN.wav -e signed -b 16 OUT.wav`"
        );
        samples
    };

    let mut bytes = b"RIFF\xFF\xFF\xFF\xFFWAVE".to_vec();
    let mono = [&format[..2], &[1, 0], &format[4..]].concat();
    for (id, body) in [(b"fmt ", &mono[..]), (b"data", samples)] {
        let len = u32::try_from(body.len()).ok().context("it is over 4 GB; split it")?;
        bytes.extend(id.iter().chain(&len.to_le_bytes()));
        bytes.extend(body);
    }
    Ok(Some(PlainWav { bytes, channels }))
}

fn samples(len: usize, rest: &[u8]) -> Option<&[u8]> {
    let only_chunks = || chunks(rest).all(|chunk| chunk.has_name() && chunk.body().is_some());
    match len {
        // A recorder that is stopped before it closes the file leaves zero.
        0 if !only_chunks() => Some(rest),
        // A writer to a pipe cannot go back, and claims about 2 or 4 GB.
        0x7FFF_0000..=0x8000_0000 | 0xFFFF_0000..=0xFFFF_FFFF => Some(rest),
        _ => rest.get(..len),
    }
}

/// Four-byte samples whose header says 24 bits, and not which. ALSA's `S24_LE` keeps the low three
/// bytes; other writers keep the high three, which shows as a zero low byte, and a high one that
/// is more than zero or a sign.
fn without_padding(samples: &[u8]) -> Vec<u8> {
    let words = samples.as_chunks::<4>().0;
    let uses_high_byte = words.iter().any(|word| word[3] != 0)
        && words.iter().any(|word| word[3] != if word[2] < 0x80 { 0 } else { 0xFF });
    let first = usize::from(uses_high_byte && words.iter().all(|word| word[0] == 0));
    words.iter().flat_map(|word| &word[first..first + 3]).copied().collect()
}
