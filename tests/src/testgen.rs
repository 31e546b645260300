//! The macros that turn the suite into `#[test]`s for one backend.

/// Every test that any backend must pass. Those that depend on the layout run in both, or in the one given
/// as `split` or `interleaved`.
#[macro_export]
macro_rules! testgen_all {
    ($backend:ty $(, $layout:ident)?) => {
        $crate::testgen!(any_layout [once], $backend,
            audio: [
                resampling_matches_its_definition,
                mel_spectrograms_are_filtered_spectrograms,
                whispers_features_follow_its_recipe,
                griffin_lim_approaches_the_magnitudes,
                bad_arguments_are_refused,
            ],
            copies: [
                a_clone_of_an_unused_layer_is_the_same_layer,
            ],
            cosine: [
                every_type_matches_its_definition,
            ],
            formulas: [
                gelu_with_a_bias,
                tanh_of_reals,
            ],
            iir: [
                a_real_signal_zooms_as_a_complex_one,
                a_nan_spoils_only_what_follows_it,
            ],
            movement: [
                real_linear_layers_apply_along_any_axis,
            ],
            nufft: [
                weights_undo_the_density_and_toeplitz_is_the_normal_operator,
                a_nan_shows_and_bad_arguments_are_refused,
                crowded_tiles_and_many_coils,
            ],
            state_space: [
                an_lru_matches_its_definition,
                an_s4d_matches_its_kernel,
                an_s4d_in_chunks_matches_its_steps,
            ],
        );
        $crate::testgen!(all [$($layout)?], $backend,
            autodiff: [
                leaves_keep_their_own_gradients,
                detach_cuts_the_graph,
                a_transform_with_one_part_unused,
                checkpointing_gives_the_same_gradient,
            ],
            clipping: [
                one_factor_scales_all_gradients,
            ],
            copies: [
                tied_weights_stay_tied,
            ],
            cosine: [
                centred_transforms_are_shifted_ones,
            ],
            data: [
                creation_uses_the_float_dtype,
                host_data_round_trips,
                burn_reads_pairs_as_reals,
                one_element_keeps_both_parts,
                elements_never_drop_their_imaginary_part,
                serde_round_trips,
                parts_pairs_and_layouts_agree,
                random_draws_each_part,
                assert_close_sees_both_parts,
            ],
            eigen: [
                residuals_are_a_few_roundings,
                units_do_not_change_the_eigenvalues,
                roots_and_logarithms_on_the_cut_and_at_zero,
                hermitian_functions_have_gradients_at_repeated_values,
            ],
            iir: [
                filters_match_their_definition,
                chunks_give_the_whole_signals_result_and_gradients,
                bad_arguments_are_refused,
            ],
            nufft: [
                both_types_meet_their_tolerance_and_are_adjoint,
                gradients_match_the_portable_bodys,
            ],
            einsum: [
                equations_match_their_sums,
                bad_equations_are_refused,
                kronecker_products_and_traces,
            ],
            elementwise: [
                phases_compression_and_dot_products,
                analytic_functions,
                arithmetic,
                complex_scalars,
                powers,
                real_results_and_operands,
                broadcasting,
                comparisons,
                ops_with_no_complex_meaning_say_so,
            ],
            extremes: [
                huge_and_tiny_values,
                exponentials_overflow_only_with_their_result,
                gradients_at_extreme_scales,
                gradients_at_singularities_are_pytorchs,
                angles_of_any_size_keep_their_digits,
            ],
            fft: [
                every_codelet,
                smooth_lengths,
                lengths_with_large_primes,
                any_axis_cropped_or_padded,
                long_lengths,
                long_lengths_in_every_bin,
                small_matrices_in_one_kernel,
                norms_and_hermitian_transforms,
                several_axes,
                shifts_and_frequencies,
                known_pitfalls,
                bad_arguments_are_refused,
                the_portable_path,
                the_accuracy_bounds_hold,
            ],
            fft_properties: [
                round_trips_parseval_and_layouts,
                gradients_are_adjoints,
                views_transform_like_packed_copies,
                empty_batches,
                a_nan_stays_in_its_row,
                threads_share_plans,
            ],
            formulas: [
                formulas_match_their_portable_body,
                long_sums_give_the_same_bits_each_time,
                norms_match_their_definitions_under_any_mean,
                norms_refuse_what_they_cannot_normalise,
                division_by_a_real,
            ],
            layer_gradients: [
                linear_and_recurrent,
                convolutions,
                transposed_convolutions,
                kernels_shorter_than_their_stride,
                norms,
                spectral_convolutions,
                state_space_layers,
                activations,
                pooling,
                losses,
            ],
            layer_values: [
                a_transposed_convolution_is_the_transpose,
                per_part_batch_norm_remembers,
                norms_stay_finite_on_degenerate_input,
                layer_norm_whitens_each_vector,
                dropout_drops_both_parts,
                pooling_matches_its_definition,
                activations_match_their_definitions,
                an_lstm_continues_from_its_state,
                spectral_convolution_weighs_each_frequency,
                unitary_weights_are_orthonormal,
                losses_match_their_definitions,
            ],
            layers: [
                linear_matches_its_definition,
                conv1d_matches_its_definition,
                mod_relu_shrinks_magnitudes,
                batch_norm_whitens_and_remembers,
                batch_norm_stays_finite_on_degenerate_input,
                gradients_match_finite_differences,
                training_lowers_the_loss_and_records_keep_it,
                adam_sees_two_reals,
                initializers_have_their_variance,
                grouped_strided_conv1d_has_the_right_weight_gradient,
            ],
            limits: [
                sizes_that_overflow_are_refused,
                a_streamed_inverse_refuses_what_istft_does,
            ],
            linalg: [
                a_failure_spoils_only_its_own_matrix,
                only_one_triangle_is_read,
                views_and_batches_that_broadcast,
                empty_operands,
                exponentials_of_any_norm,
                norms_of_every_order,
                bad_arguments_are_refused,
            ],
            linalg_edges: [
                stiff_exponentials,
                close_singular_values_far_below_the_largest,
                bidiagonal_matrices_with_zeros_are_put_together_again,
                tall_fits,
                pseudoinverses_at_any_scale,
            ],
            linalg_errors: [
                small_matrices,
                tall_matrices,
            ],
            linalg_gradients: [
                match_finite_differences,
                at_repeated_values,
                at_small_gaps,
                of_singular_determinants,
                of_a_tiny_system,
            ],
            long_sums: [
                sums_match_burns_in_f64,
                along_every_axis,
                of_no_terms,
                in_backward_passes,
                in_layers,
                in_losses,
                long_windows_pool_like_short_ones,
            ],
            recurrent: [
                the_op_matches_its_portable_body,
                stacks_continue_from_their_state,
                dropout_acts_between_layers,
                stacks_come_apart_again,
                the_layer_matches_burns_lstms,
                burns_options_are_honoured,
            ],
            lines: [
                indexing_matches_burns,
                products_match_running_ones,
                slices_share_their_gradient,
            ],
            movement: [
                small_movements_match_burns,
            ],
            native: [
                products_match_their_portable_body,
                convolutions_match_their_portable_body,
                a_long_sum_gives_the_same_bits_each_time,
                products_survive_checkpointing,
                empty_operands_give_zeros,
                operands_that_do_not_fit_are_refused,
            ],
            non_finite: [
                a_nan_passes_through_every_function,
                a_nan_reaches_the_gradients_that_depend_on_it,
                a_nan_passes_through_every_layer,
            ],
            optimizer: [
                fused_adam_steps_as_burns_does_and_shares_its_records,
            ],
            range: [
                products_leave_the_range_and_return,
                gains_may_overflow_where_no_state_does,
                squares_may_leave_the_range_where_their_root_does_not,
            ],
            reductions: [
                sums_and_means,
                products_with_a_zero_factor,
                statistics,
                matrix_products,
            ],
            scan: [
                recurrences_match_a_loop,
                long_lines,
                a_zero_factor_has_a_gradient,
                bad_arguments_are_refused,
            ],
            signal: [
                convolution_in_every_mode,
                long_convolutions,
                convolution_gradients_are_adjoints,
                the_analytic_signal_of_a_cosine,
                streamed_frames_equal_the_offline_ones,
                streamed_samples_equal_the_offline_ones,
            ],
            stft: [
                every_padding_mode,
                complex_signals_and_short_windows,
                round_trips,
                gradients_match_the_portable_path,
                gradients_survive_added_axes,
                known_pitfalls,
                bad_arguments_are_refused,
                windows,
                a_narrow_window_has_finite_gradients,
                spectrograms_are_powers_of_magnitudes,
            ],
            structure: [
                shape_ops,
                indexing_ops,
                fills_take_real_or_complex_values,
                repeated_index_tuples_lose_no_term,
                scatter_nd_multiplies_complex_numbers,
                repeat_has_the_right_gradient,
                views_with_axes_of_length_one_reshape,
                empty_tensors_pass_through,
                ops_leave_shared_tensors_alone,
            ],
            views: [
                spectrograms_sum_rightly,
                parts_of_views_sum_rightly,
                gradients_of_sums_reach_users_whole,
                gradients_of_joins_are_read_rightly,
                gradients_that_start_anywhere_are_read_rightly,
                gradients_of_many_pairs,
                large_transposed_operands,
            ],
            deferred: [
                borders_and_joins_of_slices,
                joins_of_tensors_with_new_axes,
                products_read_conjugates_from_their_sources,
                scaled_conjugates,
            ],
            windows: [
                windows_match_burns,
            ],
        );
    };
}

/// The tests for a backend whose tensors lie in main memory.
#[macro_export]
macro_rules! testgen_cpu {
    ($backend:ty) => {
        $crate::testgen!(cpu [], $backend,
            deferred: [
                seeded_sequences_match_burns,
                a_slice_keeps_its_values,
            ],
            reductions: [
                columns_are_summed_in_f64,
            ],
            native: [
                thin_products_match_direct_sums,
            ],
            eigen: [
                a_pure_state_is_its_own_root,
                larger_matrices_have_them_too,
                the_portable_body_has_them_too,
                portable_gradients_match_the_native_ones,
            ],
            einsum: [
                the_order_of_operands_costs_nothing,
            ],
            long_lines: [
                match_their_portable_bodies,
                draws_differ_and_have_their_distribution,
            ],
        );
    };
}

/// The tests for a backend that has f64.
#[macro_export]
macro_rules! testgen_f64 {
    ($backend:ty) => {
        $crate::testgen!(double [], $backend,
            linalg_errors: [
                small_matrices_in_f64,
            ],
            nufft: [
                the_widest_window_reaches_its_tolerance,
            ],
            recurrent: [
                f64_keeps_its_precision,
            ],
            native: [
                f64_keeps_its_precision,
            ],
            precision: [
                f64_functions,
                f64_survives_shape_ops,
                f64_transforms,
                f64_gradients_keep_their_digits,
            ],
            range: [
                products_leave_the_range_of_f64_and_return,
            ],
        );
    };
}

/// The tests for a backend that has f16 and bf16.
#[macro_export]
macro_rules! testgen_half {
    ($backend:ty) => {
        $crate::testgen!(half [], $backend,
            half: [
                half_precision_is_computed_in_f32,
                loads_and_stores_round_once,
                half_products_do_not_overflow_early,
                scalars_are_not_rounded_first,
                statistics_do_not_overflow_early,
                gradients_do_not_overflow_early,
                a_first_states_gradient_is_rounded_too,
                layers_and_losses_do_not_overflow_early,
                a_value_that_is_read_often_gets_its_whole_gradient,
            ],
            linalg_edges: [
                the_rounding_of_half_precision_adds_no_rank,
            ],
            linalg: [
                half_precision_is_computed_in_f32,
            ],
            recurrent: [
                half_precision_is_rounded_once,
            ],
            movement: [
                halves_move_as_they_are,
            ],
            native: [
                half_precision_is_rounded_once,
            ],
        );
    };
}

/// The tests for a backend with IEEE signed zeros and infinities, which shading languages lack.
#[macro_export]
macro_rules! testgen_ieee {
    ($backend:ty) => {
        $crate::testgen!(ieee [], $backend,
            extremes: [
                signed_zeros_pick_the_side_of_a_cut,
                infinities_give_no_needless_nan,
            ],
            layer_values: [
                infinities_and_nan_reach_the_output,
            ],
            non_finite: [
                infinities_reach_what_they_do_in_pytorch,
            ],
        );
    };
}

/// Makes `group::layout::file::test` for each test listed.
#[doc(hidden)]
#[macro_export]
macro_rules! testgen {
    ($group:ident [], $($rest:tt)*) => {
        $crate::testgen!($group [split, interleaved], $($rest)*);
    };
    ($group:ident [$($layout:ident),+], $backend:ty, $($list:tt)*) => {
        $crate::testgen!(@group $group [$($layout),+], $backend, { $($list)* });
    };
    (@group $group:ident [$($layout:ident),+], $backend:ty, $list:tt) => {
        mod $group {
            #[allow(unused_imports)]
            use super::*;

            type Backend = $backend;
            $($crate::testgen!(@layout $layout, $list);)+
        }
    };
    (@layout $layout:ident, { $($file:ident: [$($test:ident,)*],)* }) => {
        pub mod $layout {
            /// For a browser, which has no test harness.
            #[cfg(target_family = "wasm")]
            pub const TESTS: &[(&str, fn())] = &[$($((
                concat!(stringify!($layout), "::", stringify!($file), "::", stringify!($test)),
                $crate::testgen!(@function $layout, $file::$test, super::Backend),
            ),)*)*];

            $(mod $file {
                $(#[test]
                fn $test() {
                    $crate::testgen!(@function $layout, $file::$test, super::super::Backend)();
                })*
            })*
        }
    };
    (@function once, $file:ident::$test:ident, $backend:ty) => {
        $crate::suite::$file::$test::<$backend>
    };
    (@function split, $file:ident::$test:ident, $backend:ty) => {
        $crate::suite::$file::$test::<$backend, $crate::Split>
    };
    (@function interleaved, $file:ident::$test:ident, $backend:ty) => {
        $crate::suite::$file::$test::<$backend, $crate::Interleaved>
    };
}

#[cfg(test)]
mod tests {
    use std::fs::read_to_string;

    fn sources(folder: &str) -> Vec<(String, String)> {
        let files = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let read = |path: std::path::PathBuf| {
            Some((path.file_stem()?.to_str()?.to_owned(), read_to_string(&path).ok()?))
        };
        files.filter_map(|file| read(file.unwrap().path())).collect()
    }

    /// The compiler cannot tell, since a public function is never dead.
    #[test]
    fn every_test_of_the_suite_is_listed_here_or_run_by_a_backends_own_file() {
        let (mut file, mut listed) = ("", Vec::new());
        for line in include_str!("testgen.rs").lines().map(str::trim) {
            file = line.strip_suffix(": [").unwrap_or(file);
            listed.extend(line.strip_suffix(',').map(|test| (file, test)));
        }
        let callers: String = sources("tests").into_iter().map(|(_, text)| text).collect();
        for (file, text) in sources("src/suite") {
            let tests = text
                .lines()
                .filter_map(|line| line.strip_prefix("pub fn ")?.split(['<', '(']).next());
            for test in tests {
                let is_called = callers.contains(&format!("{file}::{test}::<"));
                assert!(
                    is_called || listed.contains(&(&file, test)),
                    "nothing runs {file}::{test}"
                );
            }
        }
    }
}
