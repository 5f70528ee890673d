BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'kept');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'tailwise:owner:adae8972361d43829581325be62f4733','null');
INSERT INTO "study_system_attributes" VALUES(2,1,'tailwise:job','{"id": "9e6363a5058843208ecdc7eacc3b9b5d", "search": {"digest": "ae3c59f3924742594936a230db369ab4fefb95e219cfc723e11326b2db2c343b", "rows": 120, "columns": {"a": "number", "years": "number"}, "settings": {"cv": 2, "exposure": "years", "holdout": 0.2, "metric": "tweedie", "positive class": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "space for classifier": ["logistic"], "space for max_bins": [1, 2], "space for regressor": ["ridge", "lightgbm"], "tail": "both", "target": "y", "task": "regression"}}, "space": {"regressor": ["ridge", "lightgbm"], "max_bins": [1, 2], "discretizer": ["frequency", "kmeans", "width", "relevance", "supervised"], "classifier": ["logistic"], "balancing": ["none", "upsample", "downsample", "class_weight", "smote"], "correction": [true, false], "gate": ["multiclass", "federated"], "weighting": ["convex", "dynamic"], "resampler": ["none"], "focus": [0.0, 1.0], "clip": [true], "min_bin_rows": [null], "patience": [2]}, "source": null, "options": {"categorical": [], "cv": 2, "date": [], "date_order": null, "decimal": null, "drop": [], "encoding": null, "experiment": null, "exposure": "years", "extend": null, "file_format": null, "fold_column": null, "footer": null, "group": null, "header": null, "holdout": null, "id": [], "keep": [], "keep_case": [], "log": "all", "max_fit_time": null, "max_latency": null, "metric": null, "missing": [], "name": "kept", "not_missing": [], "numeric": [], "positive": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "segment": [], "separator": null, "serialization_format": "skops", "sheet": null, "signature": "outputs", "space": {"regressor": ["ridge", "lightgbm"], "classifier": ["logistic"], "max_bins": [1, 2]}, "tail": "both", "target": "y", "task": "auto", "test": null, "text": [], "thousands": null, "time": null, "time_column": null, "trials": 4, "warm_start": null, "weight": null}, "objects": [], "experiments": ["1"], "result": {"run_id": "37c20277baef4f77b2ccaafd818d9626", "model_uri": "models:/kept/1", "model_name": "kept", "model_version": 1, "aliases": ["champion", "challenger"], "target": "y", "task": "regression", "metric": "tweedie", "trials": 4, "winner": 3, "study_name": "kept", "study_storage": "sqlite:////optuna.db", "validation": {"r2": -0.045937867156359724, "rmse": 9.537087860259483, "mae": 6.62559778383028, "sera": 2527.8085987914656, "tweedie": 2.1402153396848864, "coverage_90": 0.90625, "r2_focus_1": -1.950478688411848, "sera_focus_1": 650.9815965339774}, "test": {"r2": 0.17204919733408097, "rmse": 8.284506394582333, "mae": 6.906527969199797, "sera": 488.1624098705985, "tweedie": 2.446967425151712, "coverage_90": 1.0, "r2_focus_1": -2.0246443978077524, "sera_focus_1": 107.54115264504517}, "plain": "lightgbm", "plain_validation": {"r2": -0.05272658511212991, "rmse": 9.567988300949187, "mae": 6.594911529999788, "sera": 2392.7271479413002, "tweedie": 2.149574299617155}, "plain_test": {"r2": 0.17059642854395196, "rmse": 8.291771438224723, "mae": 6.975042781674766, "sera": 432.6494812870157, "tweedie": 2.485560329851378}, "latency_ms": 1.2141760000190516, "interrupted": false, "promoted": false, "promotion": null, "drift": [], "notes": ["The task is regression, because ''y'' holds many different numbers. --task classification overrides it.", "-999 lies far from the other values of ''a'', and may be a code for missing. If so, give --missing=-999.", "Predictions are multiplied by 0.960, which makes their out-of-fold total the actual one. The validation scores are from before that.", "The test scores come from a fit without the holdout. The winner was then refitted on all 120 rows."]}, "format": 1}');
INSERT INTO "study_system_attributes" VALUES(3,1,'study:metric_names','["tweedie"]');
INSERT INTO "study_system_attributes" VALUES(4,1,'dashboard:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(5,1,'dashboard:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/37c20277baef4f77b2ccaafd818d9626), and its [report](http://127.0.0.1:5000/#/experiments/1/runs/37c20277baef4f77b2ccaafd818d9626/artifacts/report.html)"');
INSERT INTO "study_system_attributes" VALUES(6,1,'dashboard:1:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(7,1,'dashboard:1:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/56d6b9320be4432b94db42e394ca48b9)\n\n    1.000  ridge\n    \n    tailwise register --study kept --trial 0"');
INSERT INTO "study_system_attributes" VALUES(8,1,'dashboard:2:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(9,1,'dashboard:2:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/464c44258da24c53a1ebd0a8752ffc4c)\n\n    1.000  lightgbm\n    \n    tailwise register --study kept --trial 1"');
INSERT INTO "study_system_attributes" VALUES(10,1,'dashboard:3:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(11,1,'dashboard:3:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/226baab56bd3400f83c0f4d044579188)\n\n    1.000  lightgbm at focus 1\n    \n    tailwise register --study kept --trial 2"');
INSERT INTO "study_system_attributes" VALUES(12,1,'dashboard:4:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(13,1,'dashboard:4:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/10ccc61e450747168a720a8485a32397)\n\n    0.957  lightgbm\n    0.043  ridge\n    \n    tailwise register --study kept --trial 3"');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'metric','"tweedie"');
INSERT INTO "study_user_attributes" VALUES(2,1,'target','"y"');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_run_id','"37c20277baef4f77b2ccaafd818d9626"');
INSERT INTO "study_user_attributes" VALUES(4,1,'winner','3');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,1,3.93553276430587395395e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,1,2.14957429961715495991e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,1,4.5720697292510017462e+00,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'regressor',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm", "blend"]}}');
INSERT INTO "trial_params" VALUES(2,1,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(3,1,'discretizer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["frequency", "kmeans", "width", "relevance", "supervised"]}}');
INSERT INTO "trial_params" VALUES(4,1,'classifier',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["logistic"]}}');
INSERT INTO "trial_params" VALUES(5,1,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "upsample", "downsample", "class_weight", "smote"]}}');
INSERT INTO "trial_params" VALUES(6,1,'correction',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true, false]}}');
INSERT INTO "trial_params" VALUES(7,1,'gate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["multiclass", "federated"]}}');
INSERT INTO "trial_params" VALUES(8,1,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["convex", "dynamic"]}}');
INSERT INTO "trial_params" VALUES(9,1,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(10,1,'focus',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(11,1,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(12,1,'min_bin_rows',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(13,1,'patience',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 2, "high": 2}}');
INSERT INTO "trial_params" VALUES(14,2,'regressor',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm", "blend"]}}');
INSERT INTO "trial_params" VALUES(15,2,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(16,2,'discretizer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["frequency", "kmeans", "width", "relevance", "supervised"]}}');
INSERT INTO "trial_params" VALUES(17,2,'classifier',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["logistic"]}}');
INSERT INTO "trial_params" VALUES(18,2,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "upsample", "downsample", "class_weight", "smote"]}}');
INSERT INTO "trial_params" VALUES(19,2,'correction',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true, false]}}');
INSERT INTO "trial_params" VALUES(20,2,'gate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["multiclass", "federated"]}}');
INSERT INTO "trial_params" VALUES(21,2,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["convex", "dynamic"]}}');
INSERT INTO "trial_params" VALUES(22,2,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(23,2,'focus',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(24,2,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(25,2,'min_bin_rows',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(26,2,'patience',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 2, "high": 2}}');
INSERT INTO "trial_params" VALUES(27,3,'regressor',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm", "blend"]}}');
INSERT INTO "trial_params" VALUES(28,3,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(29,3,'discretizer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["frequency", "kmeans", "width", "relevance", "supervised"]}}');
INSERT INTO "trial_params" VALUES(30,3,'classifier',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["logistic"]}}');
INSERT INTO "trial_params" VALUES(31,3,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "upsample", "downsample", "class_weight", "smote"]}}');
INSERT INTO "trial_params" VALUES(32,3,'correction',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true, false]}}');
INSERT INTO "trial_params" VALUES(33,3,'gate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["multiclass", "federated"]}}');
INSERT INTO "trial_params" VALUES(34,3,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["convex", "dynamic"]}}');
INSERT INTO "trial_params" VALUES(35,3,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(36,3,'focus',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(37,3,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(38,3,'min_bin_rows',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(39,3,'patience',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 2, "high": 2}}');
INSERT INTO "trial_params" VALUES(40,4,'regressor',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm", "blend"]}}');
INSERT INTO "trial_params" VALUES(41,4,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(42,4,'discretizer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["frequency", "kmeans", "width", "relevance", "supervised"]}}');
INSERT INTO "trial_params" VALUES(43,4,'classifier',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["logistic"]}}');
INSERT INTO "trial_params" VALUES(44,4,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "upsample", "downsample", "class_weight", "smote"]}}');
INSERT INTO "trial_params" VALUES(45,4,'correction',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true, false]}}');
INSERT INTO "trial_params" VALUES(46,4,'gate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["multiclass", "federated"]}}');
INSERT INTO "trial_params" VALUES(47,4,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["convex", "dynamic"]}}');
INSERT INTO "trial_params" VALUES(48,4,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(49,4,'focus',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(50,4,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(51,4,'min_bin_rows',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(52,4,'patience',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 2, "high": 2}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(2,1,'artifacts:0c4ee840-dfa5-4ef7-872e-cf0fdf98aba3','"{\"artifact_id\": \"0c4ee840-dfa5-4ef7-872e-cf0fdf98aba3\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(3,2,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(4,2,'artifacts:f917cb8f-31e9-4275-93bd-242ea6eeb2b3','"{\"artifact_id\": \"f917cb8f-31e9-4275-93bd-242ea6eeb2b3\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(5,3,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(6,3,'artifacts:099f9496-fd3f-4035-bb31-b280b9d9045c','"{\"artifact_id\": \"099f9496-fd3f-4035-bb31-b280b9d9045c\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(7,4,'tailwise:columns','["trial_1.layer_1", "trial_0.layer_1", "trial_2.layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(8,4,'artifacts:3085637f-f3da-4b5d-8e43-7d3e4aca793a','"{\"artifact_id\": \"3085637f-f3da-4b5d-8e43-7d3e4aca793a\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'mlflow_run_id','"56d6b9320be4432b94db42e394ca48b9"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'r2','-1.1272411164512786');
INSERT INTO "trial_user_attributes" VALUES(3,1,'rmse','13.601011245010982');
INSERT INTO "trial_user_attributes" VALUES(4,1,'mae','11.11017823597389');
INSERT INTO "trial_user_attributes" VALUES(5,1,'sera','7904.172407354139');
INSERT INTO "trial_user_attributes" VALUES(6,1,'tweedie','3.935532764305874');
INSERT INTO "trial_user_attributes" VALUES(7,1,'fitted_tweedie','3.935532764305874');
INSERT INTO "trial_user_attributes" VALUES(8,1,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(9,1,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(10,1,'fit_seconds','0.006573093999975299');
INSERT INTO "trial_user_attributes" VALUES(11,1,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'mlflow_run_id','"464c44258da24c53a1ebd0a8752ffc4c"');
INSERT INTO "trial_user_attributes" VALUES(13,2,'r2','-0.05272658511212991');
INSERT INTO "trial_user_attributes" VALUES(14,2,'rmse','9.567988300949187');
INSERT INTO "trial_user_attributes" VALUES(15,2,'mae','6.594911529999788');
INSERT INTO "trial_user_attributes" VALUES(16,2,'sera','2392.7271479413002');
INSERT INTO "trial_user_attributes" VALUES(17,2,'tweedie','2.149574299617155');
INSERT INTO "trial_user_attributes" VALUES(18,2,'fitted_tweedie','2.149574299617155');
INSERT INTO "trial_user_attributes" VALUES(19,2,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(20,2,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(21,2,'fit_seconds','0.2396029469999803');
INSERT INTO "trial_user_attributes" VALUES(22,2,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(23,3,'mlflow_run_id','"226baab56bd3400f83c0f4d044579188"');
INSERT INTO "trial_user_attributes" VALUES(24,3,'r2','-9.69220788170221');
INSERT INTO "trial_user_attributes" VALUES(25,3,'rmse','30.492746077606615');
INSERT INTO "trial_user_attributes" VALUES(26,3,'mae','19.45577635393984');
INSERT INTO "trial_user_attributes" VALUES(27,3,'sera','2823.9691563462306');
INSERT INTO "trial_user_attributes" VALUES(28,3,'tweedie','4.572069729251002');
INSERT INTO "trial_user_attributes" VALUES(29,3,'fitted_tweedie','4.572069729251002');
INSERT INTO "trial_user_attributes" VALUES(30,3,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(31,3,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(32,3,'fit_seconds','0.3887538259999701');
INSERT INTO "trial_user_attributes" VALUES(33,3,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(34,4,'mlflow_run_id','"10ccc61e450747168a720a8485a32397"');
INSERT INTO "trial_user_attributes" VALUES(35,4,'r2','-0.045937867156359724');
INSERT INTO "trial_user_attributes" VALUES(36,4,'rmse','9.537087860259483');
INSERT INTO "trial_user_attributes" VALUES(37,4,'mae','6.62559778383028');
INSERT INTO "trial_user_attributes" VALUES(38,4,'sera','2527.8085987914656');
INSERT INTO "trial_user_attributes" VALUES(39,4,'tweedie','2.1402153396848864');
INSERT INTO "trial_user_attributes" VALUES(40,4,'fitted_tweedie','2.13212644065872');
INSERT INTO "trial_user_attributes" VALUES(41,4,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(42,4,'fit_seconds','0.6349298669999257');
INSERT INTO "trial_user_attributes" VALUES(43,4,'weights','{"trial_1.layer_1": 0.9565217391304348, "trial_0.layer_1": 0.043478260869565216}');
INSERT INTO "trial_user_attributes" VALUES(44,4,'blend','true');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,3.93553276430587395395e+00,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,2.14957429961715495991e+00,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,4.5720697292510017462e+00,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,2.14021533968488641974e+00,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-29 16:07:29.782710','2026-12-29 16:07:29.795640');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-29 16:07:29.783690','2026-12-29 16:07:30.063582');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-29 16:07:29.792526','2026-12-29 16:07:30.480059');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-29 16:07:30.482276','2026-12-29 16:07:30.519189');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
