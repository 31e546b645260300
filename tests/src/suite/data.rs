//! Creation, host data, printing and serialisation.

use burn::tensor::{Distribution, ElementConversion};
use burn_complex::{ComplexElem, assert_close};

use super::prelude::*;

pub fn creation_uses_the_float_dtype<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let full = Z::<B, 2, L>::full([1, 2], 2.5, &device);
    assert_eq!(full.dtype(), Tensor::<B, 1>::zeros([1], &device).dtype());
    assert_each("full", &full, &[2.5; 2], 0.0);
    assert_each("zeros", &Z::<B, 1, L>::zeros([2], &device), &[0.0; 2], 0.0);
    assert_each("ones", &Z::<B, 1, L>::ones([2], &device), &[1.0; 2], 0.0);
    assert_each("eye", &Z::<B, 2, L>::eye(2, &device), &[1.0, 0.0, 0.0, 1.0], 0.0);
    assert_each(
        "full_complex",
        &Z::<B, 1, L>::full_complex([2], I * 3.0, &device),
        &[c64(0.0, 3.0); 2],
        0.0,
    );
    assert_eq!(Z::<B, 2, L>::empty([2, 3], &device).dims(), [2, 3]);
}

pub fn host_data_round_trips<B: FftBackend, L: TestLayout<B>>() {
    let (values, device) = (random_values(6, 1), Default::default());
    let z = tensor::<B, 2, L>(&values, [2, 3]);
    assert_eq!(z.to_complex_vec::<f64>(), values);
    assert_eq!(z.to_complex_vec::<f32>()[5], c32(values[5].re as f32, values[5].im as f32));

    let data = z.to_data();
    assert_eq!((data.shape.to_vec(), data.bytes.len()), (vec![2, 3], 6 * 8));
    assert_each("from_data", &Z::<B, 2, L>::from_data(data, &device), &values, 0.0);
    assert_each("real data", &Z::<B, 1, L>::from_data([1.5, 2.0], &device), &[1.5, 2.0], 0.0);
    assert_each("integer data", &Z::<B, 1, L>::from_data([1, 2], &device), &[1.0, 2.0], 0.0);

    assert_refused(&["from_complex", "4", "6"], || tensor::<B, 1, L>(&values, [4]));
    let ragged = TensorData::from_bytes_vec(vec![0; 12], [2], DType::F32);
    assert_refused(&["from_data", "12 bytes"], || Z::<B, 1, L>::from_data(ragged, &device));
}

/// Burn reads complex data as reals, which the book warns of. If this fails, the warning can go.
pub fn burn_reads_pairs_as_reals<B: FftBackend, L: TestLayout<B>>() {
    let data = vector::<B, L>(&[c64(1.0, 2.0), c64(3.0, 4.0)]).into_data();
    assert_eq!(data.clone().convert::<f64>().to_vec::<f64>().unwrap(), [1.0, 2.0]);
    assert_eq!(data.to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0, 4.0]);
}

pub fn one_element_keeps_both_parts<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<B, L>(&[c64(0.1, -2.0), c64(3.0, 0.5)]);
    assert_eq!(z.clone().narrow(0, 1, 1).into_scalar().0, c64(3.0, 0.5));
    assert!(z.to_string().contains("[0.1-2.0i, 3.0+0.5i]"), "{z}");
    assert!(format!("{z:.2}").contains("[0.10-2.00i, 3.00+0.50i]"), "{z:.2}");
}

pub fn elements_never_drop_their_imaginary_part<B: FftBackend, L: TestLayout<B>>() {
    let z = vector::<B, L>(&[c64(1.0, 1.0)]);
    assert_refused(&["imaginary", "ComplexScalar"], || z.clone() * ComplexElem(c64(1.0, 2.0)));
    assert_refused(&["imaginary"], || z.clone().into_scalar().elem::<f32>());
    assert_each("real element", &(z * ComplexElem(c64(2.0, 0.0))), &[c64(2.0, 2.0)], 0.0);
}

pub fn serde_round_trips<B: FftBackend, L: TestLayout<B>>() {
    for dims in [[2, 3], [1, 1], [0, 2]] {
        let z = random::<B, 2, L>(dims, 2);
        let json = serde_json::to_string(&z).unwrap();
        assert_close(&serde_json::from_str(&json).unwrap(), &z, 0.0);
        assert_each(
            "other layout",
            &serde_json::from_str::<Z<B, 2, Split>>(&json).unwrap(),
            &z,
            0.0,
        );
    }
    // The stored form must stay readable: (1 + 2i, −1) as little-endian f32 pairs.
    let stored = r#"{"bytes":[0,0,128,63,0,0,0,64,0,0,128,191,0,0,0,0],"shape":[2],"dtype":"F32"}"#;
    assert_each(
        "stored",
        &serde_json::from_str::<Z<B, 1, L>>(stored).unwrap(),
        &[c64(1.0, 2.0), c64(-1.0, 0.0)],
        0.0,
    );
}

pub fn parts_pairs_and_layouts_agree<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 2, L>([3, 5], 3).transpose();
    let (re, im) = z.clone().into_parts();
    assert_each("parts", &Z::<B, 2, L>::from_parts(re.clone(), im.clone()), &z, 0.0);
    assert_each(
        "pairs",
        &z.clone().into_pairs::<3>(),
        &Tensor::stack::<3>(vec![re.clone(), im], 2),
        0.0,
    );
    assert_each("from_pairs", &Z::<B, 2, L>::from_pairs(z.clone().into_pairs::<3>()), &z, 0.0);
    assert_each("split", &z.clone().into_layout::<Split>(), &z, 0.0);
    assert_each("interleaved", &z.clone().into_layout::<Interleaved>(), &z, 0.0);
    assert_each("from_real", &Z::<B, 2, L>::from_real(re.clone()), &re, 0.0);
    let (magnitude, angle) = z.clone().into_polar();
    assert_l2("polar", &Z::<B, 2, L>::from_polar(magnitude, angle), &z, 1e-6);

    // Pairs that are not adjacent in memory.
    let apart = random_real::<B, 2>([2, 3], 4);
    let expected =
        Z::<B, 2, L>::from_parts(apart.clone().narrow(0, 0, 1), apart.clone().narrow(0, 1, 1));
    assert_each(
        "strided pairs",
        &Z::<B, 1, L>::from_pairs(apart.transpose()).conj(),
        &expected.conj(),
        0.0,
    );
    assert_refused(&["from_pairs", "length 2"], || Z::<B, 1, L>::from_pairs(re));
}

pub fn random_draws_each_part<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let uniform = Z::<B, 1, L>::random([20_000], Distribution::Uniform(1.0, 3.0), &device);
    assert_l2("mean", &uniform.mean(), &[c64(2.0, 2.0)], 0.02);
    let normal = Z::<B, 1, L>::random_normal([20_000], 2.0, &device);
    assert_l2("power", &normal.clone().magnitude_squared().mean(), &[4.0], 0.05);
    assert!(normal.square().mean().into_scalar().0.norm() < 0.25, "not circular");
}

pub fn assert_close_sees_both_parts<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 1, L>([4], 5);
    assert_close(&z, &(z.clone() + I * 1e-7), 1e-6);
    assert_refused(&["element 0"], || assert_close(&z, &(z.clone() + I * 1e-3), 1e-6));
}
