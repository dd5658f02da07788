// Package plda trains and scores Gaussian PLDA models on plain vectors: two-covariance and G-PLDA,
// the multicondition systems of Garcia-Romero, Zhou and Espy-Wilson, and the i-MAP denoising of
// Matrouf, Ben Kheder, Bousquet, Ajili and Bonastre.
//
// A condition says x = m + Φβ + ε, with a speaker factor β ~ N(0, I) and a residual ε ~ N(0, Σ).
// An observation gives evidence about β, and the evidence of independent observations adds:
//
//	a = ΦᵀΣ⁻¹(x − m)    A = ΦᵀΣ⁻¹Φ
//	L(a, A) = ½ aᵀ(I + A)⁻¹a − ½ log|I + A|
//	LLR = L(aₑ + aₜ, Aₑ + Aₜ) − L(aₑ, Aₑ) − L(aₜ, Aₜ)
//
// Every method is a choice of conditions in that one core. Where a clip's condition is unknown,
// the ratios (not their logs) are mixed by the posterior of each condition.
//
// [Train] makes a [Model]. [NewSystem] or [NewIMAP] makes it ready to score. [System.Prepare] does
// the work for each side of the trials once, and [Match] joins two sets of sides.
//
// Vectors are taken as they are: whiten and length-normalise them first. Scores are natural
// log-likelihood ratios, without calibration. Inputs are never changed, and everything but
// [Stats] is safe to share between goroutines.
package plda
