//! Sizes that overflow.

use burn_complex_nn::*;

use super::prelude::*;

#[cfg_attr(target_pointer_width = "32", expect(arithmetic_overflow, reason = "they are not run"))]
pub fn sizes_that_overflow_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let (device, options) = (Default::default(), StftOptions::new(8));
    let window = Window::<B>::hamming(8, true, &device);
    let inverse = |options| istft::<B, 2, 1, L>(random([5, 3], 1), &window, options);
    assert_refused(&["istft:", "length = 18446744073709551615"], || {
        inverse(options.length(usize::MAX))
    });
    assert_refused(&["istft:", "trim = "], || inverse(options.trim(usize::MAX).length(1)));
    assert_refused(&["stft:", "hop_length = 4294967296"], || {
        stft::<B, 1, 2, _>(random::<B, 1, L>([20], 1), &window, options.hop_length(1 << 32))
    });
    assert_refused(&["fftn:", "4194304"], || {
        fftn(random::<B, 3, L>([1; 3], 1), FftnOptions::dims([0, 1, 2]).s([1 << 22; 3]))
    });

    assert_refused(&["repeat_dim:", "memory"], || random::<B, 1, L>([2], 1).repeat_dim(0, 1 << 63));

    let conv = ComplexConv1dConfig::new(1, 1, 3);
    assert_refused(&["ComplexConv1d:", "dilation", "limit"], || {
        conv.clone().with_dilation(1 << 63).init::<B>(&device)
    });
    assert_refused(&["ComplexConv1d:", "stride = [4294967296]"], || {
        conv.with_stride(1 << 32).init::<B>(&device)
    });
    assert_refused(&["ComplexConvTranspose1d:", "padding = ", "limit"], || {
        let layer =
            ComplexConvTranspose1dConfig::new([1, 1], 3).with_padding(1 << 63).init(&device);
        layer.forward(random::<B, 3, L>([1, 1, 4], 1))
    });
    assert_refused(&["ComplexAvgPool1d:", "kernel_size", "limit"], || {
        ComplexAvgPool1dConfig::new(usize::MAX).init()
    });
}

pub fn a_streamed_inverse_refuses_what_istft_does<B: FftBackend, L: TestLayout<B>>() {
    let window = Window::<B>::hamming(8, true, &Default::default());
    let streamed = |options, bins| {
        let mut stream = StreamingIstft::<B, 2, L>::new(&window, options);
        (stream.push::<1>(random([bins, 1], 1)), stream.finish::<1>())
    };
    let options = StftOptions::new(8);
    assert_refused(&["StreamingIstft:", "hop_length 9"], || streamed(options.hop_length(9), 5));
    assert_refused(&["istft:", "trim 5"], || streamed(options.trim(5), 5));
    assert_refused(&["istft:", "got 6 bins"], || streamed(options, 6));
}
