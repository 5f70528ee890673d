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
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'tailwise:owner:5953167fc96b4fbf80df985007fd0b6d','null');
INSERT INTO "study_system_attributes" VALUES(2,1,'tailwise:job','{"id": "23f21acc06524f9a82a7c00aab04ebb7", "search": {"digest": "c31087bda3ed8da503b3925f63ba2eb29ad0287f789c5ba50818b0174bfd26b9", "rows": 120, "columns": {"a": "number", "kind": "category"}, "settings": {"cv": 2, "exposure": null, "exposure_power": null, "holdout": 0.2, "metric": "r2", "positive class": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "space for classifier": ["grid_forest"], "space for max_bins": [1, 3], "space for regressor": ["ridge", "lightgbm_tuned"], "tail": "both", "target": "y", "task": "regression"}}, "space": {"regressor": ["ridge", "lightgbm_tuned"], "log_target": [false, true], "learning_rate": [0.025, 0.15], "depth": [3, 9], "l2_leaf_reg": [0.5, 30.0], "num_leaves": [4, 128], "feature_fraction": [0.2, 1.0], "ramps": [4, 48], "weight_decay": [0.02, 1.5], "width": [48, 256], "max_bins": [1, 3], "discretizer": ["frequency", "kmeans", "width", "relevance", "supervised"], "classifier": ["grid_forest"], "balancing": ["none", "upsample", "downsample", "class_weight", "smote"], "correction": [true, false], "gate": ["multiclass", "federated"], "weighting": ["convex", "dynamic"], "resampler": ["none"], "focus": [0.0, 1.0], "clip": [true], "min_bin_rows": [null], "patience": [2]}, "source": null, "options": {"categorical": [], "cv": 2, "date": [], "date_order": null, "decimal": null, "drop": [], "encoding": null, "enqueue": null, "experiment": null, "exposure": null, "exposure_power": null, "extend": null, "file_format": null, "fold_column": null, "footer": null, "group": null, "header": null, "holdout": null, "id": [], "keep": [], "keep_case": [], "keep_outliers": false, "literal": false, "log": "all", "max_fit_time": null, "max_latency": null, "metric": null, "missing": [], "name": "kept", "not_missing": [], "numeric": [], "positive": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "sampler": "tpe", "seed": 0, "segment": [], "separator": null, "serialization_format": "skops", "sheet": null, "signature": "outputs", "space": {"regressor": ["ridge", "lightgbm_tuned"], "classifier": ["grid_forest"], "max_bins": [1, 3]}, "split": "auto", "tail": "both", "target": "y", "task": "auto", "test": null, "text": [], "thousands": null, "time": null, "time_column": null, "trials": 4, "warm_start": null, "weight": null}, "objects": [], "experiments": ["1"], "result": {"run_id": "1bd2323c56874422bc9cc5a9620034ce", "model_uri": "models:/kept/1", "model_name": "kept", "model_version": 1, "aliases": ["champion", "challenger"], "target": "y", "task": "regression", "metric": "r2", "trials": 4, "winner": 3, "study_name": "kept", "study_storage": "sqlite:////optuna.db", "validation": {"r2": 0.7980781194512893, "rmse": 4.1903908375124495, "mae": 3.0052698023335034, "sera": 969.2461521524845, "coverage_90": 0.9270833333333334, "r2_focus_1": 0.018709440779132835, "sera_focus_1": 775.6397352233766}, "test": {"r2": 0.9010899301757263, "rmse": 2.8634171776609585, "mae": 2.4770727115483457, "sera": 48.37137497846731, "coverage_90": 1.0, "r2_focus_1": -0.14438110647108737, "sera_focus_1": 39.034457833974486}, "plain": "lightgbm_tuned_20d0b4", "plain_validation": {"r2": 0.7812087092416375, "rmse": 4.361921601228298, "mae": 3.2233515510572968, "sera": 954.6747218360204}, "plain_test": {"r2": 0.8633963967238765, "rmse": 3.3650804331228152, "mae": 2.855892639403752, "sera": 91.40193190037677}, "latency_ms": 1.0907360001510824, "interrupted": false, "promoted": false, "promotion": null, "drift": [], "notes": ["The task is regression, because ''y'' holds many different numbers. --task classification overrides it.", "The test scores come from a fit without the holdout. The winner was then refitted on all 120 rows."]}, "format": 2}');
INSERT INTO "study_system_attributes" VALUES(3,1,'study:metric_names','["r2"]');
INSERT INTO "study_system_attributes" VALUES(4,1,'dashboard:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(5,1,'dashboard:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/1bd2323c56874422bc9cc5a9620034ce), and its [report](http://127.0.0.1:5000/#/experiments/1/runs/1bd2323c56874422bc9cc5a9620034ce/artifacts/report.html)"');
INSERT INTO "study_system_attributes" VALUES(6,1,'dashboard:1:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(7,1,'dashboard:1:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/bed22057f51440a4bd73d1ec1957aa5d)\n\n    1.000  ridge\n    \n    tailwise register --study kept --trial 0"');
INSERT INTO "study_system_attributes" VALUES(8,1,'dashboard:2:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(9,1,'dashboard:2:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/35f0021c9d7842e392642d0794832060)\n\n    1.000  lightgbm_tuned_20d0b4\n    \n    tailwise register --study kept --trial 1"');
INSERT INTO "study_system_attributes" VALUES(10,1,'dashboard:3:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(11,1,'dashboard:3:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/68ef554621fb44c993cbc8ec4f42461b)\n\n    1.000  ridge at focus 1\n    \n    tailwise register --study kept --trial 2"');
INSERT INTO "study_system_attributes" VALUES(12,1,'dashboard:4:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(13,1,'dashboard:4:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/dfd7291217e646b6974d9de33cebd8a0)\n\n    0.682  lightgbm_tuned_20d0b4\n    0.318  ridge\n    \n    tailwise register --study kept --trial 3"');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'metric','"r2"');
INSERT INTO "study_user_attributes" VALUES(2,1,'target','"y"');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_run_id','"1bd2323c56874422bc9cc5a9620034ce"');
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
INSERT INTO "trial_intermediate_values" VALUES(1,1,1,7.04913337396706918269e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,1,7.81208709241637544451e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,2,2,7.69762467663415828056e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,2,3,7.69601795472349525795e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,3,1,0.673220966246768,'FINITE');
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
INSERT INTO "trial_params" VALUES(1,1,'regressor',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm_tuned", "blend"]}}');
INSERT INTO "trial_params" VALUES(2,1,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 3}}');
INSERT INTO "trial_params" VALUES(3,1,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(4,1,'focus',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(5,1,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(6,2,'regressor',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm_tuned", "blend"]}}');
INSERT INTO "trial_params" VALUES(7,2,'log_target',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(8,2,'learning_rate',0.06,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.025, "high": 0.15, "log": true}}');
INSERT INTO "trial_params" VALUES(9,2,'num_leaves',31.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 4, "high": 128}}');
INSERT INTO "trial_params" VALUES(10,2,'feature_fraction',0.6,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.2, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(11,2,'focus',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(12,2,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(13,2,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["convex", "dynamic"]}}');
INSERT INTO "trial_params" VALUES(14,2,'classifier',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["grid_forest"]}}');
INSERT INTO "trial_params" VALUES(15,2,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "upsample", "downsample", "class_weight", "smote"]}}');
INSERT INTO "trial_params" VALUES(16,2,'discretizer',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["frequency", "kmeans", "width", "relevance", "supervised"]}}');
INSERT INTO "trial_params" VALUES(17,2,'min_bin_rows',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(18,2,'max_bins',3.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 3}}');
INSERT INTO "trial_params" VALUES(19,3,'regressor',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm_tuned", "blend"]}}');
INSERT INTO "trial_params" VALUES(20,3,'max_bins',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 3}}');
INSERT INTO "trial_params" VALUES(21,3,'resampler',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none"]}}');
INSERT INTO "trial_params" VALUES(22,3,'focus',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
INSERT INTO "trial_params" VALUES(23,3,'clip',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(24,4,'regressor',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["ridge", "lightgbm_tuned", "blend"]}}');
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
INSERT INTO "trial_system_attributes" VALUES(2,1,'artifacts:c2c86794-6d08-4ca8-bc6f-32d75d2d9909','"{\"artifact_id\": \"c2c86794-6d08-4ca8-bc6f-32d75d2d9909\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(3,2,'tailwise:columns','["layer_1", "layer_2", "layer_3"]');
INSERT INTO "trial_system_attributes" VALUES(4,2,'artifacts:43644dfc-7a3d-4b0b-9eba-3952eb87b99c','"{\"artifact_id\": \"43644dfc-7a3d-4b0b-9eba-3952eb87b99c\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(5,3,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(6,3,'artifacts:409dc38b-75a7-4d35-af7c-8d65c634f697','"{\"artifact_id\": \"409dc38b-75a7-4d35-af7c-8d65c634f697\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(7,4,'tailwise:columns','["trial_1.layer_1", "trial_1.layer_2", "trial_1.layer_3", "trial_0.layer_1", "trial_2.layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(8,4,'artifacts:fab37e4c-44bc-4492-8ef8-6953b2abf194','"{\"artifact_id\": \"fab37e4c-44bc-4492-8ef8-6953b2abf194\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'origin','"portfolio"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'mlflow_run_id','"bed22057f51440a4bd73d1ec1957aa5d"');
INSERT INTO "trial_user_attributes" VALUES(3,1,'r2','0.7049133373967069');
INSERT INTO "trial_user_attributes" VALUES(4,1,'rmse','5.065678586131483');
INSERT INTO "trial_user_attributes" VALUES(5,1,'mae','4.063469053475707');
INSERT INTO "trial_user_attributes" VALUES(6,1,'sera','902.981438294785');
INSERT INTO "trial_user_attributes" VALUES(7,1,'fitted_r2','0.7049133373967069');
INSERT INTO "trial_user_attributes" VALUES(8,1,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(9,1,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(10,1,'layer_scores','[0.7049133373967069]');
INSERT INTO "trial_user_attributes" VALUES(11,1,'fit_seconds','0.007843020999871442');
INSERT INTO "trial_user_attributes" VALUES(12,1,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(13,2,'origin','"portfolio"');
INSERT INTO "trial_user_attributes" VALUES(14,2,'design','{"regressor": "lightgbm_tuned", "log_target": false, "learning_rate": 0.06, "num_leaves": 31, "feature_fraction": 0.6, "max_bins": 3, "discretizer": "frequency", "classifier": "grid_forest", "balancing": "none", "weighting": "convex", "focus": 0.0, "clip": true, "min_bin_rows": null}');
INSERT INTO "trial_user_attributes" VALUES(15,2,'mlflow_run_id','"35f0021c9d7842e392642d0794832060"');
INSERT INTO "trial_user_attributes" VALUES(16,2,'r2','0.7696017954723495');
INSERT INTO "trial_user_attributes" VALUES(17,2,'rmse','4.476126849066325');
INSERT INTO "trial_user_attributes" VALUES(18,2,'mae','3.3054419280615783');
INSERT INTO "trial_user_attributes" VALUES(19,2,'sera','1026.1642968992994');
INSERT INTO "trial_user_attributes" VALUES(20,2,'fitted_r2','0.7812087092416375');
INSERT INTO "trial_user_attributes" VALUES(21,2,'effective_bins','3');
INSERT INTO "trial_user_attributes" VALUES(22,2,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(23,2,'layer_scores','[0.7812087092416375, 0.6984940767643988, 0.6616693022153086]');
INSERT INTO "trial_user_attributes" VALUES(24,2,'fit_seconds','0.2334685939999872');
INSERT INTO "trial_user_attributes" VALUES(25,2,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(26,3,'origin','"sampler"');
INSERT INTO "trial_user_attributes" VALUES(27,3,'design','{"regressor": "ridge", "max_bins": 1, "resampler": "none", "focus": 1.0, "clip": true}');
INSERT INTO "trial_user_attributes" VALUES(28,3,'mlflow_run_id','"68ef554621fb44c993cbc8ec4f42461b"');
INSERT INTO "trial_user_attributes" VALUES(29,3,'r2','0.673220966246768');
INSERT INTO "trial_user_attributes" VALUES(30,3,'rmse','5.330769846646747');
INSERT INTO "trial_user_attributes" VALUES(31,3,'mae','4.131864257381011');
INSERT INTO "trial_user_attributes" VALUES(32,3,'sera','648.9569830497112');
INSERT INTO "trial_user_attributes" VALUES(33,3,'fitted_r2','0.673220966246768');
INSERT INTO "trial_user_attributes" VALUES(34,3,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(35,3,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(36,3,'layer_scores','[0.673220966246768]');
INSERT INTO "trial_user_attributes" VALUES(37,3,'fit_seconds','0.005785484999705659');
INSERT INTO "trial_user_attributes" VALUES(38,3,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(39,4,'origin','"blend"');
INSERT INTO "trial_user_attributes" VALUES(40,4,'mlflow_run_id','"dfd7291217e646b6974d9de33cebd8a0"');
INSERT INTO "trial_user_attributes" VALUES(41,4,'r2','0.7980781194512893');
INSERT INTO "trial_user_attributes" VALUES(42,4,'rmse','4.1903908375124495');
INSERT INTO "trial_user_attributes" VALUES(43,4,'mae','3.0052698023335034');
INSERT INTO "trial_user_attributes" VALUES(44,4,'sera','969.2461521524845');
INSERT INTO "trial_user_attributes" VALUES(45,4,'fitted_r2','0.811173026614484');
INSERT INTO "trial_user_attributes" VALUES(46,4,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(47,4,'fit_seconds','0.2470970999995643');
INSERT INTO "trial_user_attributes" VALUES(48,4,'weights','{"trial_1.layer_1": 0.6818181818181818, "trial_0.layer_1": 0.3181818181818182}');
INSERT INTO "trial_user_attributes" VALUES(49,4,'blend','true');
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
INSERT INTO "trial_values" VALUES(1,1,0,7.04913337396706918269e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,7.69601795472349525795e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,0.673220966246768,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,7.98078119451289258456e-01,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-29 17:51:44.664407','2026-12-29 17:51:44.687459');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-29 17:51:44.673529','2026-12-29 17:51:45.172273');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-29 17:51:44.680427','2026-12-29 17:51:45.283681');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-29 17:51:44.960946','2026-12-29 17:51:44.966901');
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
