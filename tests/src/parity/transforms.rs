//! From PyTorch's names and arguments to the transforms.

use anyhow::{Result, bail};
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use super::case::Args;
use super::value::{Value, at_rank};

pub fn fourier<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    input: &Value<B, L>,
) -> Result<Value<B, L>> {
    at_rank!(input.shape.len(), fourier_at::<B, L>(op, args, input))
}

fn norm(args: &Args) -> Result<FftNorm> {
    Ok(match args.take::<String>("norm")?.as_deref() {
        None | Some("backward") => FftNorm::Backward,
        Some("ortho") => FftNorm::Ortho,
        Some("forward") => FftNorm::Forward,
        Some(other) => bail!("unknown norm {other}"),
    })
}

pub fn one_axis(args: &Args) -> Result<FftOptions> {
    let options = FftOptions::dim(args.take("dim")?.unwrap_or(-1)).norm(norm(args)?);
    Ok(args.take("n")?.map_or(options, |n| options.n(n)))
}

fn many_axes(args: &Args) -> Result<FftnOptions> {
    let options =
        args.list::<isize>("dim")?.map(FftnOptions::dims).unwrap_or_default().norm(norm(args)?);
    Ok(args.list("s")?.into_iter().fold(options, FftnOptions::s))
}

fn fourier_at<B: FftBackend, L: Layout<B>, const D: usize>(
    op: &str,
    args: &Args,
    input: &Value<B, L>,
) -> Result<Value<B, L>> {
    let shifted = || anyhow::Ok(args.list("dim")?.unwrap_or_else(|| (0..D as isize).collect()));
    macro_rules! by_name {
        ($($options:ident: [$($complex:ident)*] [$($name:literal $real:ident)*])*) => {
            match (op, input.complex) {
                ("fftshift", true) => fftshift(input.z::<D>(), shifted()?).into(),
                ("fftshift", false) => fftshift(input.x::<D>(), shifted()?).into(),
                ("ifftshift", true) => ifftshift(input.z::<D>(), shifted()?).into(),
                ("ifftshift", false) => ifftshift(input.x::<D>(), shifted()?).into(),
                $($(($name, false) => $real::<L, B, D>(input.x(), $options(args)?).into(),)*)*
                $($((stringify!($complex), _) => $complex(input.z::<D>(), $options(args)?).into(),)*)*
                _ => bail!("unknown op {op} for this kind of input"),
            }
        };
    }
    Ok(by_name! {
        one_axis: [fft ifft irfft hfft] ["fft" fft_as "ifft" ifft_as "rfft" rfft_as "ihfft" ihfft_as]
        many_axes: [fft2 ifft2 irfft2 hfft2] ["fft2" fft2_as "ifft2" ifft2_as "rfft2" rfft2_as "ihfft2" ihfft2_as]
        many_axes: [fftn ifftn irfftn hfftn] ["fftn" fftn_as "ifftn" ifftn_as "rfftn" rfftn_as "ihfftn" ihfftn_as]
    })
}

pub fn stft_options(args: &Args) -> Result<(StftOptions, usize)> {
    let n_fft = args.require("n_fft")?;
    let win_length = args.take("win_length")?.unwrap_or(n_fft);
    let mut options = StftOptions::new(n_fft).win_length(win_length);
    macro_rules! set {
        ($($name:ident)*) => {$(
            options = args.take(stringify!($name))?.into_iter().fold(options, StftOptions::$name);
        )*};
    }
    set!(hop_length center normalized onesided align_to_window length);
    let pad_mode = match args.take::<String>("pad_mode")?.as_deref() {
        None | Some("reflect") => PadMode::Reflect,
        Some("constant") => PadMode::Constant,
        Some("replicate") => PadMode::Replicate,
        Some("circular") => PadMode::Circular,
        Some(other) => bail!("unknown pad_mode {other}"),
    };
    Ok((options.pad_mode(pad_mode), win_length))
}

pub fn short_time<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let ((options, win_length), input) = (stft_options(args)?, &inputs[0]);
    let return_complex = args.take("return_complex")?.unwrap_or(op == "stft");
    let flat = || rectangular_window(win_length, (&input.flat.device(), input.flat.dtype()));
    let window = inputs.get(1).map_or_else(flat, Value::x);
    macro_rules! by_rank {
        ($($signal:literal $spectrum:literal),*) => {
            match (op, input.shape.len(), input.complex, return_complex) {
                $(("stft", $signal, true, true) => stft::<B, $signal, $spectrum, _>(input.z(), window, options).into(),
                ("stft", $signal, false, true) => stft_as::<L, B, $signal, $spectrum>(input.x(), window, options).into(),
                ("istft", $spectrum, _, false) => istft::<B, $spectrum, $signal, L>(input.z(), window, options).into(),
                ("istft", $spectrum, _, true) => istft_complex::<B, $spectrum, $signal, L>(input.z(), window, options).into(),)*
                _ => bail!("the runner has no {op} of this rank or kind"),
            }
        };
    }
    Ok(by_rank!(1 2, 2 3, 3 4, 4 5))
}
