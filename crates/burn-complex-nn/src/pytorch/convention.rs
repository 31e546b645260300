//! The ways of building a complex layer from two real ones, and the tensor names that identify each way.

use burn_complex::io::checkpoint::Entry;

use super::PyTorchWeights;

/// How a PyTorch model combines two real layers, `R` and `I`, over an input `x + i·y`. The same tensors
/// compute a different function under each convention.
///
/// ```no_run
/// # use burn::backend::Flex;
/// # use burn_complex_nn::{ComplexLinearConfig, PartConvention, PyTorchWeights};
/// // complextorch 1.x's `SlowLinear(3, 2, bias=True)`
/// let mut linear = ComplexLinearConfig::new(3, 2).init::<Flex>(&Default::default());
/// PyTorchWeights::open("linear.safetensors")?
///     .parts_as("linear_r", "linear_i", PartConvention::ThreeProducts)
///     .load_into(&mut linear)?;
/// # Ok::<(), burn_complex::io::FileError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartConvention {
    /// `R(x) − I(y) + i·(R(y) + I(x))`, as in complexPyTorch and in DCCRN's convolutions and
    /// LSTMs. The complex bias is `(b_R − b_I) + i·(b_R + b_I)`.
    FourProducts,
    /// Gauss's `R(x) − I(y) + i·((R + I)(x + y) − R(x) − I(y))`, as in complextorch 1.x. The biases
    /// cancel in the imaginary part, so the complex bias is `b_R − b_I`.
    ThreeProducts,
    /// `R(x) + i·I(y)`, as in DCCRN's projection, `r_trans` and `i_trans`. No complex weight does
    /// this, so the pair loads only into real layers, in fields named `re` and `im`.
    Separate,
}

impl PartConvention {
    /// The real and imaginary parts of the bias that the biases of `R` and `I` amount to.
    pub(super) fn complex_bias(self, [r, i]: [f64; 2]) -> [f64; 2] {
        [r - i, if self == Self::ThreeProducts { 0.0 } else { r + i }]
    }

    /// The inverse of [`Self::complex_bias`]. Where many pairs would do, it keeps the `old` bias of `I`.
    pub(super) fn real_biases(self, [re, im]: [f64; 2], old: [f64; 2]) -> Result<[f64; 2], String> {
        match self {
            Self::ThreeProducts if im == 0.0 => Ok([re + old[1], old[1]]),
            Self::ThreeProducts => Err(format!(
                "has the imaginary part {im}, but `ThreeProducts` has none; freeze it before training, \
                 with `bias.im.set_require_grad(false)`"
            )),
            _ => Ok([(re + im) / 2.0, (im - re) / 2.0]),
        }
    }
}

/// The two real layers of a complex one.
pub(super) struct Pair {
    pub names: [String; 2],
    pub convention: PartConvention,
}

impl Pair {
    /// Checks that `field` of the two layers, which has these `names` in the file, makes one complex tensor.
    pub fn expect_one_tensor(
        &self,
        weights: &PyTorchWeights,
        names @ [re, im]: [&str; 2],
        field: &str,
    ) -> Result<(), String> {
        let given = self.convention;
        let separate = |cause: &str| {
            format!(
                "{re:?} and {im:?} act on one part each (`Separate`, {cause}), which no complex \
                 weight does; load them into two real layers, in fields named `re` and `im`"
            )
        };
        if given == PartConvention::Separate {
            return Err(separate("as given to `parts_as`"));
        }
        if weights.trust_conventions {
            return Ok(());
        }
        match Evidence::of(&weights.entries, names) {
            Some(Evidence { convention: PartConvention::Separate, library, .. }) => {
                Err(separate(&format!("as in {library}; see `trust_conventions`")))
            }
            // The two kinds of product differ in their biases alone.
            Some(Evidence { convention, library, witness })
                if convention != given && field == "bias" =>
            {
                Err(format!(
                    "{re:?} and {im:?} are read as `{given:?}`, but {witness:?} is from {library}; \
                     give `{convention:?}` to `parts_as`, or use `trust_conventions` if the model \
                     only shares its names"
                ))
            }
            _ => Ok(()),
        }
    }
}

/// A library's names for pairs of real layers.
struct Library {
    name: &'static str,
    convention: PartConvention,
    pairs: &'static [[&'static str; 2]],
}

const COMPLEX_PYTORCH: Library = Library {
    name: "complexPyTorch",
    convention: PartConvention::FourProducts,
    pairs: &[["fc_r", "fc_i"], ["conv_tran_r", "conv_tran_i"], ["bn_r", "bn_i"]],
};
const COMPLEXTORCH: Library = Library {
    name: "complextorch 1.x",
    convention: PartConvention::ThreeProducts,
    pairs: &[["linear_r", "linear_i"], ["convt_r", "convt_i"], ["activation_r", "activation_i"]],
};
const DCCRN: Library = Library {
    name: "DCCRN",
    convention: PartConvention::FourProducts,
    pairs: &[["real_conv", "imag_conv"]],
};
const DCCRN_PROJECTION: Library = Library {
    name: "DCCRN's projection",
    convention: PartConvention::Separate,
    pairs: &[["r_trans", "i_trans"]],
};
/// The convolutions of both complexPyTorch and complextorch.
const SHARED_PAIR: [&str; 2] = ["conv_r", "conv_i"];

/// The convention that a file's tensor names imply for a pair of layers.
struct Evidence {
    convention: PartConvention,
    library: &'static str,
    /// The tensor name that identifies the library.
    witness: String,
}

impl Evidence {
    /// The evidence for the pair of layers that own the two tensors `names` in `file`.
    fn of(file: &[Entry], names: [&str; 2]) -> Option<Self> {
        let pair = names.map(layer_of);
        if pair == SHARED_PAIR {
            return Self::of_other_layers(file);
        }
        [COMPLEX_PYTORCH, COMPLEXTORCH, DCCRN, DCCRN_PROJECTION]
            .iter()
            .find(|library| library.pairs.contains(&pair))
            .map(|library| library.shown_by(names[0]))
    }

    /// Tells complexPyTorch from complextorch by the file's other layers, if they match exactly one.
    fn of_other_layers(file: &[Entry]) -> Option<Self> {
        let mark = |library: &Library, is_its_norm: fn(&Entry) -> bool| {
            let is_its_layer = |name: &str| library.pairs.as_flattened().contains(&layer_of(name));
            let witness =
                file.iter().find(|entry| is_its_layer(&entry.name()) || is_its_norm(entry))?;
            Some(library.shown_by(&witness.name()))
        };
        let holds_matrices = |entry: &Entry| {
            entry.name().ends_with("running_var")
                && entry.array.as_ref().is_ok_and(|array| matches!(array.shape[..], [2, 2, _]))
        };
        mark(&COMPLEX_PYTORCH, |entry| entry.name().ends_with("running_covar"))
            .xor(mark(&COMPLEXTORCH, holds_matrices))
    }
}

impl Library {
    fn shown_by(&self, witness: &str) -> Evidence {
        Evidence { convention: self.convention, library: self.name, witness: witness.into() }
    }
}

/// The layer in a tensor's name: `conv_r` for `encoder.conv_r.weight`.
fn layer_of(name: &str) -> &str {
    name.rsplit('.').nth(1).unwrap_or_default()
}
