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
INSERT INTO "study_system_attributes" VALUES(1,1,'tailwise:owner:06fca2132ff9474092024bd7e839aea8','null');
INSERT INTO "study_system_attributes" VALUES(2,1,'tailwise:job','{"id": "3df2983619f2467dbd4639eecafe1a04", "search": {"digest": "c31087bda3ed8da503b3925f63ba2eb29ad0287f789c5ba50818b0174bfd26b9", "rows": 120, "columns": {"a": "number", "kind": "category"}, "settings": {"cv": 2, "exposure": null, "holdout": 0.2, "metric": "r2", "positive class": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "space for classifier": ["logistic"], "space for max_bins": [1, 2], "space for regressor": ["ridge", "lightgbm"], "tail": "both", "target": "y", "task": "regression"}}, "space": {"regressor": ["ridge", "lightgbm"], "max_bins": [1, 2], "discretizer": ["frequency", "kmeans", "width", "relevance", "supervised"], "classifier": ["logistic"], "balancing": ["none", "upsample", "downsample", "class_weight", "smote"], "correction": [true, false], "gate": ["multiclass", "federated"], "weighting": ["convex", "dynamic"], "resampler": ["none"], "focus": [0.0, 1.0], "clip": [true], "min_bin_rows": [null], "patience": [2]}, "source": null, "options": {"categorical": [], "cv": 2, "date": [], "date_order": null, "decimal": null, "drop": [], "encoding": null, "experiment": null, "exposure": null, "extend": null, "file_format": null, "fold_column": null, "footer": null, "group": null, "header": null, "holdout": null, "id": [], "keep": [], "keep_case": [], "log": "all", "max_fit_time": null, "max_latency": null, "metric": null, "missing": [], "name": "kept", "not_missing": [], "numeric": [], "positive": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "segment": [], "separator": null, "serialization_format": "skops", "sheet": null, "signature": "outputs", "space": {"regressor": ["ridge", "lightgbm"], "classifier": ["logistic"], "max_bins": [1, 2]}, "tail": "both", "target": "y", "task": "auto", "test": null, "text": [], "thousands": null, "time": null, "time_column": null, "trials": 4, "warm_start": null, "weight": null}, "objects": [], "experiments": ["1"], "result": {"run_id": "cc4a334d5a4e44e7bfc4a2589ba9306d", "model_uri": "models:/kept/1", "model_name": "kept", "model_version": 1, "aliases": ["champion", "challenger"], "target": "y", "task": "regression", "metric": "r2", "trials": 4, "winner": 3, "study_name": "kept", "study_storage": "sqlite:////optuna.db", "validation": {"r2": 0.8425161547208143, "rmse": 3.7006741419418234, "mae": 2.6498386934554348, "sera": 626.464526334875, "coverage_90": 0.9270833333333334, "r2_focus_1": 0.08886264952594447, "sera_focus_1": 515.2367923355939}, "test": {"r2": 0.9393118293333942, "rmse": 2.2429334874157147, "mae": 1.9124301343030208, "sera": 20.237124550287426, "coverage_90": 1.0, "r2_focus_1": -0.23365486428984283, "sera_focus_1": 12.936636728233607}, "plain": "lightgbm", "plain_validation": {"r2": 0.8173197402541168, "rmse": 3.9857371128470045, "mae": 2.9103184588150266, "sera": 627.4742387406573}, "plain_test": {"r2": 0.9216144751104333, "rmse": 2.5490732010171833, "mae": 2.090720208526382, "sera": 48.74295205302273}, "latency_ms": 0.907607998669846, "interrupted": false, "promoted": false, "promotion": null, "drift": [], "notes": ["The task is regression, because ''y'' holds many different numbers. --task classification overrides it.", "Predictions are multiplied by 1.035, which makes their out-of-fold total the actual one. The validation scores are from before that.", "The test scores come from a fit without the holdout. The winner was then refitted on all 120 rows."]}, "format": 1}');
INSERT INTO "study_system_attributes" VALUES(3,1,'study:metric_names','["r2"]');
INSERT INTO "study_system_attributes" VALUES(4,1,'dashboard:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(5,1,'dashboard:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/cc4a334d5a4e44e7bfc4a2589ba9306d), and its [report](http://127.0.0.1:5000/#/experiments/1/runs/cc4a334d5a4e44e7bfc4a2589ba9306d/artifacts/report.html)"');
INSERT INTO "study_system_attributes" VALUES(6,1,'dashboard:1:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(7,1,'dashboard:1:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/4f07ce4dc4284e1fa62629bb1908c145)\n\n    1.000  ridge\n    \n    tailwise register --study kept --trial 0"');
INSERT INTO "study_system_attributes" VALUES(8,1,'dashboard:2:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(9,1,'dashboard:2:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/3eeae4515ff247caaee6b5719d4a803a)\n\n    1.000  lightgbm\n    \n    tailwise register --study kept --trial 1"');
INSERT INTO "study_system_attributes" VALUES(10,1,'dashboard:3:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(11,1,'dashboard:3:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/0c75512547274031a9c3f787d9a89a4f)\n\n    1.000  lightgbm at focus 1\n    \n    tailwise register --study kept --trial 2"');
INSERT INTO "study_system_attributes" VALUES(12,1,'dashboard:4:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(13,1,'dashboard:4:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/ac821ea8ed1247e48da9329d49f3a3db)\n\n    0.700  lightgbm\n    0.300  ridge\n    \n    tailwise register --study kept --trial 3"');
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
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_run_id','"cc4a334d5a4e44e7bfc4a2589ba9306d"');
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
INSERT INTO "trial_intermediate_values" VALUES(2,2,1,8.1731974025411679996e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,1,8.35240558588996928612e-01,'FINITE');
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
INSERT INTO "trial_params" VALUES(49,4,'focus',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 1.0]}}');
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
INSERT INTO "trial_system_attributes" VALUES(2,1,'artifacts:cfbdbf32-23a9-4e89-b494-88cd79ba7550','"{\"artifact_id\": \"cfbdbf32-23a9-4e89-b494-88cd79ba7550\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(3,2,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(4,2,'artifacts:13353e2f-b765-4495-9c21-558644e54967','"{\"artifact_id\": \"13353e2f-b765-4495-9c21-558644e54967\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(5,3,'tailwise:columns','["layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(6,3,'artifacts:2a0363e2-948a-4b54-97b0-9244448a63a0','"{\"artifact_id\": \"2a0363e2-948a-4b54-97b0-9244448a63a0\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(7,4,'tailwise:columns','["trial_2.layer_1", "trial_1.layer_1", "trial_0.layer_1"]');
INSERT INTO "trial_system_attributes" VALUES(8,4,'artifacts:166eb828-5b78-4e65-90d7-4ce4df4bb1a1','"{\"artifact_id\": \"166eb828-5b78-4e65-90d7-4ce4df4bb1a1\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'mlflow_run_id','"4f07ce4dc4284e1fa62629bb1908c145"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'r2','0.7049133373967069');
INSERT INTO "trial_user_attributes" VALUES(3,1,'rmse','5.065678586131483');
INSERT INTO "trial_user_attributes" VALUES(4,1,'mae','4.063469053475707');
INSERT INTO "trial_user_attributes" VALUES(5,1,'sera','902.981438294785');
INSERT INTO "trial_user_attributes" VALUES(6,1,'fitted_r2','0.7049133373967069');
INSERT INTO "trial_user_attributes" VALUES(7,1,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(8,1,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(9,1,'fit_seconds','0.0036358460019982886');
INSERT INTO "trial_user_attributes" VALUES(10,1,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(11,2,'mlflow_run_id','"3eeae4515ff247caaee6b5719d4a803a"');
INSERT INTO "trial_user_attributes" VALUES(12,2,'r2','0.8173197402541168');
INSERT INTO "trial_user_attributes" VALUES(13,2,'rmse','3.9857371128470045');
INSERT INTO "trial_user_attributes" VALUES(14,2,'mae','2.9103184588150266');
INSERT INTO "trial_user_attributes" VALUES(15,2,'sera','627.4742387406573');
INSERT INTO "trial_user_attributes" VALUES(16,2,'fitted_r2','0.8173197402541168');
INSERT INTO "trial_user_attributes" VALUES(17,2,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(18,2,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(19,2,'fit_seconds','0.2581468250027683');
INSERT INTO "trial_user_attributes" VALUES(20,2,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(21,3,'mlflow_run_id','"0c75512547274031a9c3f787d9a89a4f"');
INSERT INTO "trial_user_attributes" VALUES(22,3,'r2','0.8352405585889969');
INSERT INTO "trial_user_attributes" VALUES(23,3,'rmse','3.7851927168032153');
INSERT INTO "trial_user_attributes" VALUES(24,3,'mae','2.8221842669855715');
INSERT INTO "trial_user_attributes" VALUES(25,3,'sera','561.6119838640309');
INSERT INTO "trial_user_attributes" VALUES(26,3,'fitted_r2','0.8352405585889969');
INSERT INTO "trial_user_attributes" VALUES(27,3,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(28,3,'best_layer','1');
INSERT INTO "trial_user_attributes" VALUES(29,3,'fit_seconds','0.20216754399734782');
INSERT INTO "trial_user_attributes" VALUES(30,3,'weights','{"layer_1": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(31,4,'mlflow_run_id','"ac821ea8ed1247e48da9329d49f3a3db"');
INSERT INTO "trial_user_attributes" VALUES(32,4,'r2','0.8425161547208143');
INSERT INTO "trial_user_attributes" VALUES(33,4,'rmse','3.7006741419418234');
INSERT INTO "trial_user_attributes" VALUES(34,4,'mae','2.6498386934554348');
INSERT INTO "trial_user_attributes" VALUES(35,4,'sera','626.464526334875');
INSERT INTO "trial_user_attributes" VALUES(36,4,'fitted_r2','0.8427303381552473');
INSERT INTO "trial_user_attributes" VALUES(37,4,'effective_bins','1');
INSERT INTO "trial_user_attributes" VALUES(38,4,'fit_seconds','0.4639502150021144');
INSERT INTO "trial_user_attributes" VALUES(39,4,'weights','{"trial_1.layer_1": 0.7, "trial_0.layer_1": 0.3}');
INSERT INTO "trial_user_attributes" VALUES(40,4,'blend','true');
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
INSERT INTO "trial_values" VALUES(2,2,0,8.1731974025411679996e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,8.35240558588996928612e-01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,8.42516154720814314238e-01,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-25 19:32:03.242739','2026-12-25 19:32:03.252022');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-25 19:32:03.244015','2026-12-25 19:32:03.517795');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-25 19:32:03.247767','2026-12-25 19:32:03.727579');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-25 19:32:03.728542','2026-12-25 19:32:03.736895');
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
