package pull

import "example.com/timbre/internal/download"

// A Network is a published speaker network that [Pull] knows by name. Its revision, size and hash are pinned.
type Network struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Licence string `json:"licence"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256"`

	path download.HubPath
}

// ListNetworks returns the networks that [Pull] knows by name.
func ListNetworks() []Network { return append([]Network(nil), networks...) }

var networks = []Network{
	{
		Name: "campplus", Title: "3D-Speaker CAM++, Chinese and English", Licence: "Apache-2.0",
		Bytes: 28281165, SHA256: "53cab20ba8f2eb2f6e2d89ecc18e88ef3222169b61b4419cbc13666744a4574b",
		path: download.HubPath{
			Repository: "csukuangfj/speaker-embedding-models", Revision: "a8055d6daef723a6a4ecf4de233708575bf4994f",
			Path: "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
		},
	},
	{
		Name: "ecapa512", Title: "WeSpeaker ECAPA-TDNN 512, VoxCeleb", Licence: "CC BY 4.0",
		Bytes: 24861931, SHA256: "d71b85d9b48058ef68004f04f1b78acebefb9dfcf542e19b976a12a5ad1f10b0",
		path: download.HubPath{
			Repository: "Wespeaker/wespeaker-ecapa-tdnn512-LM", Revision: "a2f3dcb1c8702caccc7a55ceb57f5e8d1842112b",
			Path: "voxceleb_ECAPA512_LM.onnx",
		},
	},
	{
		Name: "resnet34", Title: "WeSpeaker ResNet34, VoxCeleb", Licence: "CC BY 4.0",
		Bytes: 26530309, SHA256: "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
		path: download.HubPath{
			Repository: "Wespeaker/wespeaker-voxceleb-resnet34-LM",
			Revision:   "f0c48c298fd835726c27956a5d617bad7115627e", Path: "voxceleb_resnet34_LM.onnx",
		},
	},
	{
		Name: "resnet293", Title: "WeSpeaker ResNet293, VoxCeleb", Licence: "CC BY 4.0",
		Bytes: 114336285, SHA256: "dbb1ccc7754caff552ebc46347a51aaee2669bb24efc740e665d1a1133d20e98",
		path: download.HubPath{
			Repository: "Wespeaker/wespeaker-voxceleb-resnet293-LM",
			Revision:   "6e6bffe5bf3d772a1f143dc6dbfea58a0799ea83", Path: "voxceleb_resnet293_LM.onnx",
		},
	},
}

// libriSpeech is the default reference. Its URL is relative to OpenSLR's resources.
var libriSpeech = download.File{
	Name: "dev-clean.tar.gz", URL: "12/dev-clean.tar.gz", Size: 337926286,
	Hash: "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
}

const libriSpeechCredit = "LibriSpeech dev-clean (CC BY 4.0; V. Panayotov, G. Chen, D. Povey, S. Khudanpur)"
