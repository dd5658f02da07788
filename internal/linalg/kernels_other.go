//go:build !(amd64 || arm64) || purego

package linalg

func assemblyKernels() []kernels { return nil }
