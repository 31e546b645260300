//! A NaN or an infinity reaches the outputs and the gradients that it reaches in PyTorch.

use burn::nn::loss::Reduction;
use burn_complex_nn::activation::{cardioid, crelu, zrelu};
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

type Unary<B, L> = fn(Z<Autodiff<B>, 1, L>) -> Z<Autodiff<B>, 1, L>;

/// Each function, and what PyTorch gives at `∞ + i`, `−∞ + i` and `1 + ∞i`: its values and then its
/// gradients, as [`marks`] writes them.
fn functions<B: FftBackend, L: TestLayout<B>>() -> [(&'static str, Unary<B, L>, &'static str); 20] {
    [
        ("abs", |z| z.abs(), "!!! !!!"),
        ("angle", |z| Tensor::from_real(z.angle()), "... !!!"),
        ("sign", |z| z.sign(), "!!! !!!"),
        ("recip", |z| z.recip(), "... ..."),
        ("sqrt", |z| z.sqrt(), "!!! !!!"),
        ("exp", |z| z.exp(), "!.! !.!"),
        ("log", |z| z.log(), "!!! ..."),
        ("log1p", |z| z.log1p(), "!!! ..."),
        ("sin", |z| z.sin(), "!!! !!!"),
        ("cos", |z| z.cos(), "!!! !!!"),
        ("tan", |z| z.tan(), "!!. !!."),
        ("sinh", |z| z.sinh(), "!!! !!!"),
        ("cosh", |z| z.cosh(), "!!! !!!"),
        ("tanh", |z| z.tanh(), "..! ..!"),
        ("asin", |z| z.asin(), "!!! !!!"),
        ("acos", |z| z.acos(), "!!! !!!"),
        ("atan", |z| z.atan(), "... !!!"),
        ("asinh", |z| z.asinh(), "!!! !!!"),
        ("atanh", |z| z.atanh(), "... !!!"),
        ("power", |z| z.powc_scalar(0.3), "!!! ..."),
    ]
}

/// `.` for each finite value, and `!` for any other.
fn marks(values: &impl Values) -> String {
    values.values().iter().map(|z| if z.is_finite() { '.' } else { '!' }).collect()
}

/// The marks of the output, and of the gradient of each input.
fn spread_of<B: FftBackend, L: TestLayout<B>, const N: usize>(
    op: impl FnOnce([Z<Autodiff<B>, 1, L>; N]) -> Z<Autodiff<B>, 1, L>,
    inputs: [&[Complex64]; N],
    cotangent: &[Complex64],
) -> String {
    let inputs = inputs.map(|values| vector::<Autodiff<B>, L>(values).require_grad());
    let output = op(inputs.clone());
    let ((re, im), (c_re, c_im)) =
        (output.clone().into_parts(), vector::<_, Split>(cotangent).into_parts());
    let grads = (re * c_re + im * c_im).backward();
    let grads = inputs.map(|input| marks(&input.grad(&grads).expect("the input is a leaf")));
    format!("{} {}", marks(&output), grads.join(" "))
}

const PLAIN: Complex64 = Complex64::new(0.5, 0.25);

pub fn a_nan_passes_through_every_function<B: FftBackend, L: TestLayout<B>>() {
    // The last is a NaN from above.
    let points = [PLAIN, c64(NAN, 0.0), c64(0.0, NAN), c64(1000.0, NAN), c64(-1000.0, NAN), PLAIN];
    let cotangent = [PLAIN, PLAIN, PLAIN, PLAIN, PLAIN, c64(NAN, NAN)];
    let acosh: (_, Unary<B, L>, _) = ("acosh", |z| z.acosh(), "");
    for (name, op, _) in functions::<B, L>().into_iter().chain([acosh]) {
        assert_eq!(spread_of(|[z]| op(z), [&points], &cotangent), ".!!!!. .!!!!!", "{name}");
    }
}

pub fn a_nan_reaches_the_gradients_that_depend_on_it<B: FftBackend, L: TestLayout<B>>() {
    let (nan, zero) = (c64(NAN, 0.0), Complex64::ZERO);
    let inputs: [&[_]; 2] = [&[PLAIN, nan, PLAIN, zero], &[PLAIN, PLAIN, nan, nan]];
    let spread = |op: fn([_; 2]) -> _| spread_of::<B, L, 2>(op, inputs, &[PLAIN; 4]);
    assert_eq!(spread(|[a, b]| a / b), ".!!! ..!! .!!!");
    assert_eq!(spread(|[a, b]| a * b), ".!!! ..!! .!..");
    assert_eq!(spread(|[a, b]| a.powc(b)), ".!!! .!!! .!!!");

    let factors = [nan, PLAIN, PLAIN];
    assert_eq!(spread_of::<B, L, 1>(|[z]| z.prod(), [&factors], &[PLAIN]), "! !!!");
    assert_eq!(spread_of::<B, L, 1>(|[z]| z.cumprod(0), [&factors], &[PLAIN; 3]), "!!! !!!");

    let window = Window::<B>::from_values(&[1.0, NAN], &Default::default());
    let options = StftOptions::new(2).hop_length(2).center(false);
    assert_eq!(marks(&istft::<B, 2, 1, L>(random([2, 2], 1), window, options)), ".!.!");
}

pub fn a_nan_passes_through_every_layer<B: FftBackend, L: TestLayout<B>>() {
    let (values, device) = ([c64(NAN, -1.0), c64(-1.0, NAN), PLAIN, -PLAIN], Default::default());
    let spread = |op: &dyn Fn(_) -> _| spread_of::<B, L, 1>(|[z]| op(z), [&values], &[PLAIN; 4]);
    assert_eq!(spread(&crelu), "!!.. ....");
    assert_eq!(spread(&zrelu), "!!.. ....");
    assert_eq!(spread(&cardioid), "!!.. !!..");
    assert_eq!(spread(&|z| ComplexPReLUConfig::new().init(&device).forward(z)), "!!.. ....");
    let mod_relu = |bias| ModReLUConfig::new(1).with_initial_bias(bias).init(&device);
    assert_eq!(spread(&|z| mod_relu(-0.1).forward(z)), "!!.. !!..");
    assert_eq!(spread(&|z| mod_relu(NAN).forward(z)), "!!!! !!!!");

    let z = tensor::<Autodiff<B>, 3, L>(&values, [1, 1, 4]);
    let real = || z.clone().real().reshape([1, 4]);
    for (name, output) in [
        ("batch norm", marks(&ComplexBatchNormConfig::new(1).init(&device).forward(z.clone()))),
        ("per part", marks(&PerPartBatchNormConfig::new(1).init(&device).forward(z.clone()))),
        ("layer norm", marks(&ComplexLayerNormConfig::new(4).init(&device).forward(z.clone()))),
        ("lstm", marks(&ComplexLstmConfig::new(4, 2).init(&device).forward(z.clone(), None).0)),
        ("average", marks(&ComplexAvgPool1dConfig::new(4).init().forward(z.clone()))),
        ("std", marks(&z.clone().std(2))),
        ("l1", marks(&ComplexL1Loss.forward(z.clone(), z.ones_like(), Reduction::Mean))),
        ("si-snr", marks(&SiSnrLoss.forward(real(), real().ones_like(), Reduction::Mean))),
        ("l2", marks(&RelativeL2Loss.forward(real(), real().ones_like(), Reduction::Mean))),
    ] {
        assert!(!output.contains('.'), "{name}: {output}");
    }
}

/// Needs IEEE arithmetic, which shading languages do not promise.
pub fn infinities_reach_what_they_do_in_pytorch<B: FftBackend, L: TestLayout<B>>() {
    let points = [c64(INF, 1.0), c64(-INF, 1.0), c64(1.0, INF)];
    for (name, op, expected) in functions::<B, L>() {
        assert_eq!(spread_of(|[z]| op(z), [&points], &[PLAIN; 3]), expected, "{name}");
    }
    let overflowing = [c64(100.0, 1.0)];
    assert_eq!(spread_of::<B, L, 1>(|[z]| z.exp(), [&overflowing], &[PLAIN]), "! !");

    let pool = ComplexMaxPool1dConfig::new(2).init();
    let greatest = pool.forward(tensor::<B, 3, L>(&[c64(INF, 0.0), c64(NAN, 0.0)], [1, 1, 2]));
    assert!(greatest.values()[0].is_nan());
}
